#!/bin/sh
# Makes a workspace for agent.mjs in the current folder: a shop's books, a policy, a profile and one agent.
set -eu
here=$(cd "$(dirname "$0")" && pwd)

python3 -c "import sqlite3; sqlite3.connect('shop.db').executescript('''
create table orders (id, status, refunded); insert into orders values ('A-7', 'returned', 40.0)''')"
cp -R "$here/policy" refunds
tieout init
echo 'connections.shop = "sqlite:///shop.db"' >> tieout.toml
echo 'policies.refunds = "refunds"' >> tieout.toml
tieout profile put "$here/order.toml"
tieout agent add clerk --key-out clerk.key
tieout token add clerk --out clerk.token
