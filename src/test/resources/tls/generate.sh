#!/bin/sh
# Generates the certificates and keys in this directory, which are for tests only.
set -eu
cd "$(dirname "$0")"
curve="-newkey ec -pkeyopt ec_paramgen_curve:P-256"

# issue_certificate NAME USAGE KEY-OPTIONS...
issue_certificate() {
  name=$1 usage=$2
  shift 2
  openssl req -x509 -noenc -days 36500 -subj "/CN=$name" -CA ca.pem -CAkey ca-key.pem "$@" \
    -addext basicConstraints=CA:FALSE -addext "extendedKeyUsage=$usage" \
    -addext subjectAltName=DNS:localhost,IP:127.0.0.1 -keyout "$name-key.pem" -out "$name.pem"
}

openssl req -x509 -noenc -days 36500 -subj "/CN=Sediment test CA" $curve -keyout ca-key.pem -out ca.pem
openssl req -x509 -noenc -days 36500 -subj /CN=untrusted $curve -keyout untrusted-key.pem -out untrusted.pem
issue_certificate server serverAuth $curve
issue_certificate renewed serverAuth -newkey rsa:2048
issue_certificate client clientAuth $curve
openssl ec -in server-key.pem -out server-key-sec1.pem
openssl rsa -in renewed-key.pem -traditional -out renewed-key-pkcs1.pem
openssl pkey -in server-key.pem -aes128 -passout pass:test -out server-key-encrypted.pem
rm ca-key.pem
