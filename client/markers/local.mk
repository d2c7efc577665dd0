# Markers, flows, sample labels and tasks.
marker_sources = \
	client/markers/collect.c client/markers/export.c client/markers/flows.c \
	client/markers/governor.h client/markers/hooks.h \
	client/markers/incidents.c client/markers/incidents.h \
	client/markers/labels.c \
	client/markers/lanes.c client/markers/lanes.h \
	client/markers/log.c client/markers/log.h \
	client/markers/names.c client/markers/names.h \
	client/markers/record.c client/markers/record.h \
	client/markers/switches.c client/markers/switches.h \
	client/markers/ticks.c client/markers/ticks.h
reporter_sources += $(marker_sources)
