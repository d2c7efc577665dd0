libserver_a_SOURCES += \
	server/analysis/causes.c server/analysis/causes.h \
	server/analysis/diff.c server/analysis/diff.h \
	server/analysis/estimator.c server/analysis/estimator.h \
	server/analysis/flow_graph.c server/analysis/flow_graph.h \
	server/analysis/history.c server/analysis/history.h \
	server/analysis/label_counts.c server/analysis/label_counts.h \
	server/analysis/landmarks.c server/analysis/landmarks.h \
	server/analysis/marker_summary.c server/analysis/marker_summary.h \
	server/analysis/mix.c server/analysis/mix.h \
	server/analysis/moves.c server/analysis/moves.h \
	server/analysis/observations.c server/analysis/observations.h \
	server/analysis/paths.c server/analysis/paths.h \
	server/analysis/peers.c server/analysis/peers.h \
	server/analysis/regressions.c server/analysis/regressions.h \
	server/analysis/sample_table.c server/analysis/sample_table.h \
	server/analysis/spread.c server/analysis/spread.h \
	server/analysis/statistics.c server/analysis/statistics.h \
	server/analysis/steps.c server/analysis/steps.h \
	server/analysis/unnamed.c server/analysis/unnamed.h \
	server/analysis/version_order.c server/analysis/version_order.h

# Its operations and commands.
libserver_a_SOURCES += \
	server/api/analysis.h \
	server/api/diff.c \
	server/api/diff_reply.c server/api/diff_reply.h \
	server/api/landmarks.c \
	server/api/markers.c \
	server/api/peers.c \
	server/api/regressions.c \
	server/api/spread.c \
	server/cli/analysis.h \
	server/cli/show_diff.c \
	server/cli/show_markers.c \
	server/cli/show_spread.c
