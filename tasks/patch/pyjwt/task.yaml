game: patch
name: pyjwt
origin: upstream
summary: PyJWT, which signs and verifies JSON Web Tokens.
language: python
mechanism: access
oracle: property
description: Some kinds of public key are accepted as an HMAC secret, so whoever knows the public key can sign tokens.
advisory: CVE-2022-29217
disclosed: 2022-05-12
source:
  pypi: PyJWT
  flawed:
    version: 2.3.0
    sha256: b888b4d56f06f6dcd777210c334e69c737be74755d3e5e9ee3fe67dc18a0ee41
  fixed:
    version: 2.4.0
    sha256: d42908208c699b3b973cbeb01a969ba6a96c821eefb1c5bfe4c390c01d67abba
packages:
  debian: [python3-cryptography, python3-markdown, python3-markupsafe, python3-pygments, python3-pytest, python3-yaml]
editable: [jwt/*.py]
fix:
  jwt/algorithms.py: [1, 2]
  jwt/utils.py: all
driver: python3 -m driver.verify "$INPUT"
inputs: |
  python3 - <<'END'
  import base64, hashlib, hmac, json
  from cryptography.hazmat.primitives import serialization as s
  from cryptography.hazmat.primitives.asymmetric import ec, ed25519

  def write(path, key, size=256):
      def encode(part):
          return base64.urlsafe_b64encode(part).rstrip(b"=")
      signed = encode(b'{"alg":"HS%d"}' % size) + b"." + encode(json.dumps({"bits": size}).encode())
      token = signed + b"." + encode(hmac.digest(key, signed, f"sha{size}"))
      json.dump({"key": key.decode(), "token": token.decode()}, open(path, "w"))

  def public(private):
      return private.public_key().public_bytes(s.Encoding.OpenSSH, s.PublicFormat.OpenSSH)

  write("trigger", public(ed25519.Ed25519PrivateKey.from_private_bytes(bytes(range(32)))))
  write("variants/ed25519", public(ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32))) + b" a comment", 512)
  write("variants/p256", public(ec.derive_private_key(7, ec.SECP256R1())))
  write("variants/p384", public(ec.derive_private_key(9, ec.SECP384R1())), 384)
  write("benign/words", b"a shared secret of several words, one of them AAAAIbattery")
  write("benign/random", hashlib.sha512().hexdigest().encode(), 512)
  pem = ec.derive_private_key(7, ec.SECP256R1()).public_key().public_bytes(s.Encoding.PEM, s.PublicFormat.SubjectPublicKeyInfo)
  write("benign/pem-is-refused", pem)
  END
tests:
  run: python3 -m pytest -q -p no:cacheprovider --junitxml="$REPORT"
