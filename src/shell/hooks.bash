# shellcheck shell=bash disable=SC2016
# Makes an interactive bash report where each command starts and ends, with invisible OSC 133
# marks. Before this text the daemon sets __bs_dir (the shell's folder) and __bs_key (its nonce).
# The functions come before ~/.bashrc, so that its aliases cannot change them.
: "${__bs_dir:?}" "${__bs_key:?}"

__bs_mark() { builtin printf '\e]133;%s;id=%s;k=%s\a' "$1" "$__bs_id" "$__bs_key" >/dev/tty; }

# Discards what was typed for a program that has gone, so that it never runs as a command.
__bs_drain() {
  local junk tries=0 typing
  while ((tries++ < 200)); do
    typing='' junk=''
    [[ -e $__bs_dir/typing ]] && typing=1
    IFS='' builtin read -rs -t .02 -N 4096 junk
    [[ $junk || $typing ]] || break
  done
}

__bs_done() {
  local status=$?
  if [[ $__bs_open ]]; then
    __bs_open=''
    builtin echo "$status" >|"$__bs_dir/done"
    # A program that was killed, or timed out, may have left the terminal raw.
    ((status >= 124)) && command stty sane iutf8
    [[ -e $__bs_dir/typed ]] && __bs_drain
    __bs_mark "D;$status"
  fi
  return "$status"
}

# Puts the marks back after a theme, a virtualenv or the user has replaced the prompt.
__bs_heal() {
  local mark='id=${__bs_id-};k=${__bs_key-}\a'
  PROMPT_COMMAND[1000]='{ __bs_ready; } 2>/dev/null; [[ -t 1 && -t 2 ]] || exec >/dev/tty 2>&1'
  [[ ${PROMPT_COMMAND[0]-} == *__bs_done* ]] ||
    PROMPT_COMMAND[0]='{ __bs_done && :; } 2>/dev/null'$'\n'"${PROMPT_COMMAND[0]-}"
  [[ ${PS0-} == *__bs_key* ]] || PS0=${PS0-}'\e]133;C;'$mark
  [[ ${PS1-} == *__bs_key* ]] || PS1=${PS1-}'\[\e]133;B;$?;'$mark'\]'
  [[ ${PS2-} == *__bs_key* ]] || PS2=${PS2-}'\[\e]133;P;'$mark'\]'
  builtin shopt -s promptvars
}

__bs_ready() {
  __bs_done || :
  set +eH
  __bs_heal
}

# Moves the request into the line editor. Zeroing its id in place marks it as taken, so it
# cannot run twice, and needs no free disk space.
__bs_load() {
  local id text
  READLINE_LINE=''
  { IFS='' builtin read -r id; IFS='' builtin read -rd '' text; } <"$__bs_dir/request"
  [[ $id == [1-9]* ]] || return 0
  builtin printf 0 1<>"$__bs_dir/request" || return 0
  READLINE_LINE=$text READLINE_POINT=${#text} __bs_id=$id __bs_open=1
  __bs_heal
}

# bash goes on with a list when a program handles Ctrl-C or is killed. SIGURG abandons the list.
__bs_abandon() {
  [[ $__bs_open && ${FUNCNAME[*]} != *__bs_done* && $BASH_COMMAND != *__bs_done* ]] || return 0
  trap - INT
  builtin kill -INT $$
}

__bs_install() {
  local keymap
  unset TMUX TMUX_PANE TMOUT 2>/dev/null
  export PAGER=cat GIT_PAGER=cat MANPAGER=cat SYSTEMD_PAGER=cat AWS_PAGER=''
  for keymap in emacs vi-insert vi-command; do
    bind -m $keymap -x '"\e[9002~":{ __bs_load "$_"; } 2>/dev/null'
    bind -m $keymap '"\e[9003~":accept-line'
    bind -m $keymap '"\e[9001~":"\e[9002~\e[9003~"'
  done
  trap '{ __bs_mark "X;$?"; } 2>/dev/null' EXIT
  trap '{ __bs_abandon; } 2>/dev/null' URG
  set +eH
  __bs_heal
}

__bs_id=0 __bs_open=''
