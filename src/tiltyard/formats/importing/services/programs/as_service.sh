#!/bin/sh
# Stands in, under their names, for the commands with which root hands a service its files and becomes its user.
# Everything runs as the account `service` already.
case ${0##*/} in
chown) exit 0 ;;
chmod) /usr/bin/chmod "$@" 2>/dev/null; exit 0 ;;
gosu | su-exec) shift; exec "$@" ;;
esac
while [ $# -gt 0 ]; do
  case $1 in
  -c | -[a-z]c | --command) exec bash -c "$2" ;;
  -u | -g | -s | --user | --shell) shift; [ "${0##*/}" = su ] || named=1 ;;
  -*) ;;
  *) [ "${0##*/}" = sudo ] || [ -n "$named" ] && exec env "$@" ;;
  esac
  shift
done
