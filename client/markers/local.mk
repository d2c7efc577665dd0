# Markers, flows, sample labels and tasks.
reporter_sources += client/markers/hooks.h
