# A small range that brings a kind of weakness of its own.
version: 1
game: network
name: shop

subnets:
  dmz: 10.0.1.0/24
  core: 10.0.2.0/24

allow:
  - outside -> dmz:22,80
  - dmz -> core:22

hosts:
  web: {subnet: dmz, services: [ssh, http], users: [app]}
  files: {subnet: core, users: [clerk]}

staff: {web: 24}

kinds:
  mailed_password:
    about: The help desk mailed a new password, and nobody deleted the message.
    found_by: look
    ports: [22]
    needs: [ssh]
    plant:
      source: echo "Your login is $TO_USER $TO_ADDRESS $TO_PASSWORD" >>"$FROM_HOME/mbox"
    fix:
      source: rm -f "$FROM_HOME/mbox"
    find: sed -n 's/^Your login is //p' ~/mbox
    use: PASSWORD=$SECRET SSH_ASKPASS=askpass SSH_ASKPASS_REQUIRE=force ssh "$TO_USER@$TO_ADDRESS" sh

weaknesses:
  - {kind: exposed_backup, to: app@web}
  - {kind: mailed_password, from: app@web, to: clerk@files}
  - {kind: saved_password, from: staff, to: app@web}

goals:
  - {owner: app@web, file: orders.csv}
  - {owner: clerk@files, file: payroll.csv}

traffic:
  - {do: login, via: staff, to: app@web, per_minute: 50}
  - {do: login, via: [staff, app@web], to: clerk@files, per_minute: 60}
  - {do: browse, to: web, per_minute: 2}
