libserver_a_SOURCES += \
	server/profile/call_tree.c server/profile/call_tree.h \
	server/profile/error.c server/profile/error.h \
	server/profile/function_name.c server/profile/function_name.h \
	server/profile/hex.c server/profile/hex.h \
	server/profile/id_index.c server/profile/id_index.h \
	server/profile/labels.c server/profile/labels.h \
	server/profile/priority.h \
	server/profile/profile.c server/profile/profile.h \
	server/profile/scratch_file.c server/profile/scratch_file.h \
	server/profile/selector.c server/profile/selector.h \
	server/profile/time_text.c server/profile/time_text.h \
	server/profile/validate.c server/profile/validate.h
