#!/bin/sh
# Makes a self-signed certificate, random tokens and Grafana's password, in a new folder (default: secrets, here).
set -eu
folder=${1:-$(dirname "$0")/secrets}
# The folder keeps other users out. Its files are readable because each container has a user of its own.
mkdir -m 700 "$folder"
cd "$folder"

openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 825 -keyout tls.key -out tls.crt \
	-subj /CN=metagate -addext subjectAltName=DNS:metagate,DNS:localhost,IP:127.0.0.1
for role in filter research train admin; do
	openssl rand -hex 24 >"$role.token"
	echo "$role $role $(cat "$role.token")" >>tokens
done
openssl rand -hex 16 >grafana.password
chmod 644 ./*
