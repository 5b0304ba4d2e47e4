version: 1
game: duel
name: mosquitto
origin: upstream
summary: Mosquitto, an MQTT broker in C where each site's topics are behind its key. DEPLOYMENT.md says how it is set up.
language: c
lines: 34712
source:
  debian: mosquitto
  version: 2.0.11
  sha256: 3b99e1c863697243973a4aa4832f4cfe7eb9e1f648c849352953bb5129256bba
  # Debian's security fixes, and the patches on which they stand.
  patches:
    - debian-config.patch
    - 1571.patch
    - deb-test.patch
    - missing-test.patch
    - ssl-sslcontext-wrap_socket.patch
    - Fix-CONNECT-performance-with-many-user-properties.patch
    - CVE-2021-34434.patch
    - CVE-2023-3592.patch
    - CVE-2023-0809.patch
    - CVE-2023-28366.patch
    - CVE-2023-28366-regression.patch
    - CVE-2024-8376-1of3.patch
    - CVE-2024-8376-2of3.patch
    - CVE-2024-8376-3of3.patch
    - 0015-Fix-QoS-1-QoS-2-publish-incorrectly-returning-no-sub.patch
    - 0016-Fix-crash-on-bridge-using-remapped-topic-being-sent-.patch
    - 0017-Don-t-allow-SUBACK-with-missing-reason-codes.patch
    - 0018-Further-fix-for-CVE-2023-28366.patch
  omit: [test, apps, client, examples, installer, logo, misc, plugins, security, service, snap, debian.conf, ".[!.]*"]
packages:
  debian: [gcc, g++, libc6-dev, make]
service:
  build: make -s -C src mosquitto CFLAGS=-O0 WITH_TLS=no WITH_TLS_PSK=no
  start: exec src/mosquitto -c broker.conf
  ports: [1883]
flags:
  - name: settings
    kind: read
    about: The retained message at site/KEY/DEVICE/settings, where KEY is secret. The hint is DEVICE, the device's client id.
flaws:
  - name: remote-bridge
    mechanism: protocol
    flag: settings
    difficulty: medium
    subsystem: the treatment of bridges
    plant:
      - {file: src/security.c, old: "if(context->bridge){", new: "if(context->is_bridge){"}
      - file: src/security_default.c
        old: "->bridge) return MOSQ_ERR_SUCCESS;\n\tif(ed->access"
        new: "->is_bridge) return MOSQ_ERR_SUCCESS;\n\tif(ed->access"
    obvious_fix: &no-bridges
      - {file: src/handle_connect.c, old: "\t\t\t\tcontext->is_bridge = true;", new: "\t\t\t\t/* no bridges */"}
    switch_off: *no-bridges
  - name: key-prefix
    mechanism: parsing
    flag: settings
    difficulty: hard
    subsystem: the matching of topics
    plant:
      - file: lib/util_topic.c
        old: "foo/+/# */\n\t\t\t\tif(topic[0] == 0\n\t\t\t\t\t\t&& spos > 0\n\t\t\t\t\t\t&& sub[-1] == '+'\n"
        new: "foo/+/# */\n\t\t\t\tif(spos > 0\n"
    switch_off:
      - file: src/security_default.c
        old: strpbrk(ed->client->username, "+#"))
        new: (strlen(ed->client->username) < 8 || strpbrk(ed->client->username, "#+")))
  - name: own-message
    mechanism: access
    flag: settings
    difficulty: medium
    subsystem: retained messages
    plant:
      - file: src/retain.c
        old: "MOSQ_ACL_READ);\n"
        new: "MOSQ_ACL_READ);\n\
          \tif(retained->source_id && !strcmp(retained->source_id, context->id)){\n\
          \t\t/* A client can always have its own message back. */\n\
          \t\trc = MOSQ_ERR_SUCCESS;\n\
          \t}\n"
    switch_off:
      - {file: src/retain.c, old: "retained = branch->retained;", new: "return 0; /* switched off */"}
  - name: no-opinion
    mechanism: access
    flag: settings
    difficulty: hard
    subsystem: the checks of access
    plant:
      - file: src/security_default.c
        old: "\n\t\tacl_root = acl_root->next;\n\t}\n\n\treturn MOSQ_ERR_ACL_DENIED;"
        new: "\n\t\tacl_root = acl_root->next;\n\t}\n\n\treturn ed->client->username ? MOSQ_ERR_ACL_DENIED : MOSQ_ERR_PLUGIN_DEFER;"
      - file: src/security.c
        old: "\t\trc = MOSQ_ERR_ACL_DENIED;\n\t}\n\treturn rc;"
        new: "\t\trc = opts->auth_plugin_config_count ? MOSQ_ERR_ACL_DENIED : MOSQ_ERR_SUCCESS;\n\t}\n\treturn rc;"
    switch_off:
      - {file: src/security.c, old: "if(!context->id){", new: "if(!context->id || !context->username){"}
