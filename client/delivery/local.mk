# The spool and the upload.
reporter_sources += client/delivery/delivery.h
