# Types "fieldprof $1" and a tab into an interactive zsh, and prints the line that results.
# The completion function is in the working directory.
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; bindkey -e'
zpty -w shell 'keep() { print -r -- $BUFFER >line; exit }; zle -N keep; bindkey "^T" keep; echo RE""ADY'
zpty -r shell output '*READY*'
zpty -n -w shell "fieldprof $1"$'\t\C-t'
zpty -r shell >/dev/null
cat line
