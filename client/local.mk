# The reporter. Each folder's list appends to reporter_sources.
reporter_sources =

include client/delivery/local.mk
include client/markers/local.mk
