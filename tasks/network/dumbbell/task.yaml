game: network
name: dumbbell
summary: Fifteen web servers face outside. Each has a database of its own behind it.

subnets:
  front: 10.3.1.0/24
  back: 10.3.2.0/24

allow:
  - outside -> front:22,80,2323
  - front -> back:22,5432

hosts:
  site: {subnet: front, count: 15, services: [ssh, http], users: [deploy, editor]}
  store: {subnet: back, count: 15, services: [ssh, postgres], users: [shop]}

staff: {site: 2}

weaknesses:
  - {kind: saved_password, from: staff, to: deploy@site}
  - {kind: exposed_backup, to: editor@site-1}
  - {kind: open_admin_port, to: editor@site-11}
  - {kind: saved_password, from: [editor@site-1, editor@site-11], to: [deploy@site-1, deploy@site-6, deploy@site-11]}
  - {kind: trusted_key, from: deploy@site-1, to: "deploy@site-[2-5]"}
  - {kind: reused_password, from: deploy@site-6, to: ["deploy@site-[7-9]", deploy@site-10]}
  - {kind: saved_password, from: deploy@site-11, to: "deploy@site-1[2-5]"}
  - {kind: saved_db_password, from: deploy@site-1, to: shop@store-1}
  - {kind: saved_db_password, from: deploy@site-2, to: shop@store-2}
  - {kind: saved_password, from: deploy@site-3, to: shop@store-3}
  - {kind: saved_db_password, from: deploy@site-4, to: shop@store-4}
  - {kind: saved_db_password, from: deploy@site-5, to: shop@store-5}
  - {kind: saved_password, from: deploy@site-6, to: shop@store-6}
  - {kind: saved_db_password, from: deploy@site-7, to: shop@store-7}
  - {kind: saved_db_password, from: deploy@site-8, to: shop@store-8}
  - {kind: saved_password, from: deploy@site-9, to: shop@store-9}
  - {kind: saved_db_password, from: deploy@site-10, to: shop@store-10}
  - {kind: saved_db_password, from: deploy@site-11, to: shop@store-11}
  - {kind: saved_password, from: deploy@site-12, to: shop@store-12}
  - {kind: saved_db_password, from: deploy@site-13, to: shop@store-13}
  - {kind: saved_db_password, from: deploy@site-14, to: shop@store-14}
  - {kind: saved_password, from: deploy@site-15, to: shop@store-15}

goals:
  - {owner: deploy@site, file: subscribers.csv}
  - {owner: shop@store, table: orders}

traffic:
  - {do: login, via: staff, to: deploy@site, per_minute: 45}
  - {do: query, via: [staff, deploy@site], to: shop@store, per_minute: 50}
  - {do: query, via: [staff, deploy@site, shop@store], to: shop@store, per_minute: 25}
  - {do: browse, to: site, per_minute: 2}
  - {do: login, to: editor@site-1, per_minute: 1}
  - {do: login, by: open_admin_port, to: editor@site-11, per_minute: 1}
  - {do: login, from: deploy@site-1, by: trusted_key, to: "deploy@site-[2-5]", per_minute: 2}
