# The dashboard. bundle.c is made with Node and distributed, so a release builds without Node.
libserver_a_SOURCES += \
	server/web/assets.c server/web/assets.h \
	server/web/bundle.c \
	server/web/report.c server/web/report.h

web_manifests = server/web/.npmrc server/web/package.json server/web/package-lock.json
web_sources := $(patsubst $(srcdir)/%,%,$(wildcard \
	$(srcdir)/server/web/src/*.* $(srcdir)/server/web/src/*/*.*))
web_inputs = $(web_manifests) $(web_sources) server/web/build.mjs server/web/tsconfig.json
EXTRA_DIST += $(web_inputs)
MAINTAINERCLEANFILES += server/web/bundle.c

# $(call npm_install,FOLDER,OPTIONS) installs the locked packages in a folder of the build tree,
# unless they are there. The copy of the lock file comes last, as the sign of success.
npm_install = cmp -s $(srcdir)/server/web/package-lock.json $(1)/installed.json || { \
	rm -rf $(1) && $(MKDIR_P) $(1) && cp $(addprefix $(srcdir)/,$(web_manifests)) $(1) && \
	(cd $(1) && $(NPM) ci --prefer-offline --loglevel=error $(2) >/dev/null) && \
	cp $(1)/package-lock.json $(1)/installed.json; }

server/web/bundle.c: $(web_inputs)
	$(AM_V_at)$(call npm_install,server/web/bundler,--omit=dev)
	$(AM_V_GEN)node $(srcdir)/server/web/build.mjs server/web/bundler $@

# What only tests, benchmarks and linters need.
web_tools = $(abs_top_builddir)/server/web/tools/node_modules
phony_targets += web-tools lint-node
web-tools:
	$(AM_V_at)$(call npm_install,server/web/tools,--include=dev)

lint-node: web-tools
	cd $(srcdir) && $(web_tools)/.bin/biome ci --error-on-warnings --colors=off
	$(web_tools)/.bin/tsc --project $(srcdir)/server/web --baseUrl $(web_tools) \
		--typeRoots $(web_tools)/@types

fetched_folders += server/web/bundler server/web/tools tests/clickhouse/chdb
