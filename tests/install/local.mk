# The README's commands and every way to link, against an installation of this build.
# A sanitized library links only into a program that has the sanitizer too.
if !SANITIZED
TESTS += tests/install/staged
endif
