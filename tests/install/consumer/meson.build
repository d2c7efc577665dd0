project('consumer', 'c')
executable('meson_shared', 'main.c', dependencies: dependency('fieldprof'))
executable('meson_static', 'main.c', dependencies: dependency('fieldprof', static: true))
