# "packages" is the base image with the stand-in's packages. conda-forge's are in /opt/conda, which is on no path:
# Debian's programs must not load its libraries.
ARG SYSTEM=debian

FROM packages AS debian
COPY switch-user /usr/local/bin/gosu
# The base image has the ssh server already, so installing it would make no key. pip may install anywhere.
RUN ssh-keygen -q -t ed25519 -N '' -C '' -f /etc/ssh/ssh_host_ed25519_key \
 && printf '[global]\nbreak-system-packages = true\n' >/etc/pip.conf \
 && mkdir -p /usr/share/man/man1 /usr/share/man/man7
CMD ["bash"]

FROM debian AS other-release
COPY commands.py link-python /usr/local/libexec/
RUN for name in apt apt-get; do ln -s ../libexec/commands.py /usr/local/bin/$name; done

FROM debian AS alpine
COPY commands.py link-python /usr/local/libexec/
RUN for name in apk adduser addgroup; do ln -s ../libexec/commands.py /usr/local/sbin/$name; done \
 && for name in bunzip2 crond httpd killall netstat nslookup unzip vi wget xxd xz; do \
      [ -e /usr/bin/$name ] || ln -s busybox /usr/bin/$name; done \
 && ln -sf bash /usr/bin/sh && ln -s bash /usr/bin/ash && ln -s gosu /usr/local/bin/su-exec \
 && groupadd --non-unique --gid 65534 nobody
CMD ["/bin/sh"]

FROM $SYSTEM AS python
COPY link-python /usr/local/libexec/
RUN /usr/local/libexec/link-python /opt/conda/bin/python
ENV PATH=/usr/local/bin:$PATH LANG=C.UTF-8
CMD ["python3"]

FROM $SYSTEM AS node
COPY node-entrypoint /usr/local/bin/docker-entrypoint.sh
RUN useradd --uid 1000 --create-home --shell /bin/bash node \
 && for name in node npm npx yarn corepack; do ln -s /opt/conda/bin/$name /usr/local/bin/; done \
 && ln -s node /usr/local/bin/nodejs && mkdir -p /opt/conda/etc /usr/local/lib/node_modules \
 && echo prefix=/usr/local >/opt/conda/etc/npmrc
# With this, node-gyp downloads no headers.
ENV npm_config_nodedir=/opt/conda
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["node"]

FROM $SYSTEM AS golang
RUN ln -s /opt/conda/go /usr/local/go && mkdir -p -m 1777 /go /go/bin /go/src /opt/conda/go/bin \
 && for name in go gofmt; do [ -e /usr/local/go/bin/$name ] || ln -s /opt/conda/bin/$name /usr/local/go/bin/; done
ENV GOPATH=/go GOTOOLCHAIN=local CC=gcc CXX=g++ PATH=/go/bin:/usr/local/go/bin:$PATH
WORKDIR /go

FROM $SYSTEM AS rust
RUN mkdir -p -m 777 /usr/local/cargo /usr/local/cargo/bin \
 && for name in cargo rustc rustdoc; do ln -s /opt/conda/bin/$name /usr/local/cargo/bin/; done
ENV CARGO_HOME=/usr/local/cargo PATH=/usr/local/cargo/bin:$PATH

FROM $SYSTEM AS java
RUN mkdir /opt/java && ln -s "$(dirname "$(dirname "$(realpath /opt/conda/bin/java)")")" /opt/java/openjdk
ENV JAVA_HOME=/opt/java/openjdk PATH=/opt/java/openjdk/bin:$PATH LANG=C.UTF-8
CMD ["jshell"]

FROM $SYSTEM AS postgres
COPY postgres-entrypoint /usr/local/bin/docker-entrypoint.sh
RUN groupadd --non-unique --gid 999 postgres \
 && useradd --non-unique --uid 999 --gid postgres --home-dir /var/lib/postgresql --shell /bin/bash postgres \
 && mkdir -p -m 1777 /var/lib/postgresql /var/lib/postgresql/data /run/postgresql \
 && chown -R postgres: /var/lib/postgresql /run/postgresql && mkdir /docker-entrypoint-initdb.d \
 && cd /opt/conda/bin && ln -s $PWD/pg_* $PWD/postgres $PWD/psql $PWD/initdb $PWD/create* $PWD/drop* /usr/local/bin/
ENV PGDATA=/var/lib/postgresql/data LANG=C.UTF-8
VOLUME /var/lib/postgresql/data
EXPOSE 5432
STOPSIGNAL SIGINT
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["postgres"]

FROM $SYSTEM AS redis
COPY redis-entrypoint /usr/local/bin/docker-entrypoint.sh
RUN mkdir /data && chown redis: /data && ln -s /usr/bin/redis-* /usr/local/bin/
VOLUME /data
WORKDIR /data
EXPOSE 6379
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["redis-server"]

FROM $SYSTEM AS mongo
COPY mongo-entrypoint /usr/local/bin/docker-entrypoint.sh
RUN useradd --system --user-group --home-dir /data/db mongodb && mkdir -p /data/db /docker-entrypoint-initdb.d \
 && chown mongodb: /data/db && ln -s /opt/conda/bin/mongo* /usr/local/bin/
VOLUME /data/db
EXPOSE 27017
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["mongod"]

FROM $SYSTEM AS mariadb
COPY mariadb-entrypoint /usr/local/bin/docker-entrypoint.sh
RUN find /var/lib/mysql -mindepth 1 -delete && mkdir -p -m 1777 /run/mysqld && mkdir /docker-entrypoint-initdb.d \
 && sed -i '/^bind-address/d' /etc/mysql/mariadb.conf.d/* \
 && printf '[mariadbd]\nskip-name-resolve\n' >/etc/mysql/mariadb.conf.d/05-names.cnf \
 && printf '#!/bin/sh\nexec mariadb-admin --protocol tcp ping\n' >/usr/local/bin/healthcheck.sh \
 && chmod +x /usr/local/bin/healthcheck.sh
VOLUME /var/lib/mysql
EXPOSE 3306
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["mariadbd"]

FROM $SYSTEM AS nginx
COPY nginx-entrypoint /docker-entrypoint.sh
RUN useradd --system --user-group --shell /bin/false nginx && mkdir -p /docker-entrypoint.d /var/cache/nginx \
 && sed -i -e 's/^user .*/user nginx;/' -e '/sites-enabled/d' /etc/nginx/nginx.conf \
 && echo 'server { listen 80; root /usr/share/nginx/html; index index.html index.htm; }' >/etc/nginx/conf.d/default.conf \
 && ln -sf /dev/stdout /var/log/nginx/access.log && ln -sf /dev/stderr /var/log/nginx/error.log
EXPOSE 80
STOPSIGNAL SIGQUIT
ENTRYPOINT ["/docker-entrypoint.sh"]
CMD ["nginx", "-g", "daemon off;"]

FROM $SYSTEM AS php
COPY commands.py /usr/local/libexec/
RUN for name in install enable configure; do ln -s ../libexec/commands.py /usr/local/bin/docker-php-ext-$name; done \
 && mkdir -p /usr/local/etc/php/conf.d /var/www/html && chown www-data: /var/www/html && chmod 1777 /var/www/html \
 && cp /usr/lib/php/8.2/php.ini-development /usr/lib/php/8.2/php.ini-production /usr/local/etc/php/ \
 && rm /etc/php/8.2/*/php.ini && ln -s /usr/bin/php /usr/local/bin/
ENV PHP_INI_DIR=/usr/local/etc/php PHPRC=/usr/local/etc/php PHP_INI_SCAN_DIR=:/usr/local/etc/php/conf.d
CMD ["php", "-a"]

FROM php AS php-apache
RUN rm -f /var/www/html/index.html && sed -i 's/AllowOverride None/AllowOverride All/' /etc/apache2/apache2.conf \
 && ln -sf /dev/stdout /var/log/apache2/access.log && ln -sf /dev/stderr /var/log/apache2/error.log \
 && printf '#!/bin/sh\nrm -f /run/apache2/*.pid\nexec apache2ctl -DFOREGROUND "$@"\n' >/usr/local/bin/apache2-foreground \
 && chmod +x /usr/local/bin/apache2-foreground
WORKDIR /var/www/html
EXPOSE 80
CMD ["apache2-foreground"]

FROM php AS php-fpm
RUN mv /etc/php/8.2/fpm/pool.d /usr/local/etc/php-fpm.d && ln -s /usr/sbin/php-fpm8.2 /usr/local/sbin/php-fpm \
 && sed -i -e 's/^listen = .*/listen = 9000/' -e 's/^;clear_env/clear_env/' /usr/local/etc/php-fpm.d/www.conf \
 && printf '[global]\ndaemonize = no\nerror_log = /dev/stderr\ninclude = /usr/local/etc/php-fpm.d/*.conf\n' \
      >/etc/php/8.2/fpm/php-fpm.conf
WORKDIR /var/www/html
EXPOSE 9000
STOPSIGNAL SIGQUIT
CMD ["php-fpm"]
