# The spool and the upload.
delivery_sources = \
	client/delivery/advice.c client/delivery/advice.h \
	client/delivery/channel.h client/delivery/channel_child.c client/delivery/channel_parent.c \
	client/delivery/delivery.c client/delivery/delivery.h \
	client/delivery/envelope.c client/delivery/envelope.h \
	client/delivery/folder.c client/delivery/folder.h \
	client/delivery/held.c client/delivery/held.h \
	client/delivery/libraries.c client/delivery/libraries.h \
	client/delivery/losses.c client/delivery/losses.h \
	client/delivery/reply.c client/delivery/reply.h \
	client/delivery/sender.c client/delivery/sender.h \
	client/delivery/settings.c client/delivery/settings.h \
	client/delivery/spool.c client/delivery/spool.h \
	client/delivery/transport.c client/delivery/transport.h \
	client/delivery/upload.c client/delivery/upload.h
reporter_sources += $(delivery_sources)

# Delivery without the sampler, for fieldprof-flush and the tests.
noinst_LIBRARIES += libdelivery.a
libdelivery_a_SOURCES = $(delivery_sources) client/base/array.c client/base/variable.c \
	client/own_library.c client/own_thread.c $(wire_sources)
libdelivery_a_CFLAGS = $(AM_CFLAGS)

bin_PROGRAMS += fieldprof-flush
dist_man1_MANS = client/delivery/fieldprof-flush.1
fieldprof_flush_SOURCES = client/delivery/flush.c
fieldprof_flush_LDADD = libdelivery.a $(PROTOBUF_C_LIBS)
