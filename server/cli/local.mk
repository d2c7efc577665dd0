libserver_a_SOURCES += \
	server/cli/admin.c \
	server/cli/analysis.c server/cli/analysis.h \
	server/cli/client.c server/cli/client.h \
	server/cli/command.c server/cli/command.h \
	server/cli/completion.c server/cli/completion.h \
	server/cli/dispatch.c server/cli/dispatch.h \
	server/cli/formats.c \
	server/cli/help.c server/cli/help.h \
	server/cli/import.c server/cli/import.h \
	server/cli/manual.c \
	server/cli/move.c \
	server/cli/options.c server/cli/options.h \
	server/cli/output.c server/cli/output.h \
	server/cli/progress.c \
	server/cli/queries.c \
	server/cli/remote.c server/cli/remote.h \
	server/cli/report.c \
	server/cli/run.c \
	server/cli/run_deliver.c server/cli/run_deliver.h \
	server/cli/run_folder.c server/cli/run_folder.h \
	server/cli/run_program.c server/cli/run_program.h \
	server/cli/serve.c \
	server/cli/show_diff.c \
	server/cli/show_markers.c \
	server/cli/show_spread.c \
	server/cli/sql.c \
	server/cli/store_options.c server/cli/store_options.h \
	server/cli/symbol_batch.c server/cli/symbol_batch.h \
	server/cli/symbol_search.c server/cli/symbol_search.h \
	server/cli/symbols.c server/cli/symbols.h \
	server/cli/table.c \
	server/cli/token.c \
	server/cli/tree.c server/cli/tree.h \
	server/cli/turn.c server/cli/turn.h

bin_PROGRAMS += fieldprof
fieldprof_SOURCES = server/cli/main.c
fieldprof_LDADD = $(server_libraries)

# Where `fieldprof run` finds the preload library.
AM_CPPFLAGS += -DLIBRARY_FOLDER='"$(libdir)"' \
	-DLIBRARY_FOLDER_FROM_BIN='"$(patsubst $(exec_prefix)/%,../%,$(libdir))"'

# The program writes its own manual page and completions.
bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
fishcompletiondir = $(datadir)/fish/vendor_completions.d
nodist_man1_MANS = server/cli/fieldprof.1
bashcompletion_DATA = server/cli/bash/fieldprof
zshcompletion_DATA = server/cli/zsh/_fieldprof
fishcompletion_DATA = server/cli/fish/fieldprof.fish
completions = $(bashcompletion_DATA) $(zshcompletion_DATA) $(fishcompletion_DATA)
CLEANFILES += $(nodist_man1_MANS) $(completions)

$(nodist_man1_MANS): fieldprof$(EXEEXT)
	$(AM_V_GEN)./fieldprof manual >$@.new && mv $@.new $@
$(completions): fieldprof$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && ./fieldprof completion $(notdir $(@D)) >$@.new && mv $@.new $@
