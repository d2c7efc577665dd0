# The reporter. Each folder's list appends to reporter_sources.
reporter_sources = client/own_thread.c client/own_thread.h client/base/clock.h client/base/futex.h \
	client/unwind/stack.h

include client/delivery/local.mk
include client/markers/local.mk
