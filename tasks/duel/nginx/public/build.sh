#!/bin/sh -e
if [ ! -f objs/Makefile ]; then
    unused="access browser charset empty_gif fastcgi geo grpc gzip limit_conn limit_req memcached mirror proxy referer
        scgi split_clients ssi upstream_hash upstream_ip_hash upstream_keepalive upstream_least_conn upstream_random
        upstream_zone userid uwsgi"
    CFLAGS=-O0 ./configure --with-http_dav_module --without-http-cache \
        $(printf -- '--without-http_%s_module ' $unused) >/dev/null
fi
make -s -f objs/Makefile binary
