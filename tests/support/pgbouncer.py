"""PgBouncer on loopback, in transaction mode, in front of a test's PostgreSQL cluster."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

from support.postgres import free_port

PROGRAM = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")

SETTINGS = """
[databases]
* = host=127.0.0.1 port={server} user=tieout
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
"""


@contextmanager
def pooled(cluster):
    """Gives the URL of an empty database behind the pooler."""
    port, url = free_port(), cluster.new_database()
    settings = cluster.folder / f"pgbouncer-{port}.ini"
    settings.write_text(SETTINGS.format(server=cluster.port, port=port))
    process = subprocess.Popen([PROGRAM, "--quiet", settings], **cluster.user)
    try:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield url.replace(f":{cluster.port}/", f":{port}/")
    finally:
        process.kill()
        process.wait()
