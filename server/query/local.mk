libserver_a_SOURCES += \
	server/query/counter.c server/query/counter.h \
	server/query/flame.c server/query/flame.h \
	server/query/invert.c server/query/invert.h \
	server/query/label_values.c server/query/label_values.h \
	server/query/overview.c server/query/overview.h \
	server/query/quality.c server/query/quality.h \
	server/query/ranking.c server/query/ranking.h \
	server/query/reshape.c server/query/reshape.h \
	server/query/sum.c server/query/sum.h \
	server/query/timeseries.c server/query/timeseries.h
