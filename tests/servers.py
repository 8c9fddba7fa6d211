"""Real servers on loopback, each in a temporary folder, for the tests and the benchmarks."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

PASSWORD = "s3cret-word"
BUCKET = "shop"


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def find_initdb():
    return [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))][-1]


@contextmanager
def postgres_server(options="-F"):
    """Yield the address of a PostgreSQL server, with its password. -F spares the disk's flushes."""
    # PostgreSQL refuses to run as root.
    user, [port] = "nobody" if os.geteuid() == 0 else None, free_ports(1)
    with TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(find_initdb()).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "ana", "--pwfile=password", "-A", "scram-sha-256", "-N", "-E", "UTF8")
        run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' {options}", "-w", "start")
        try:
            yield f"postgresql://ana:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def execute_in(address, *statements):
    """Run statements in PostgreSQL, and return the last one's rows."""
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(address, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def s3_server():
    """Yield the environment variables that lead a client to a SeaweedFS server and nowhere else."""
    ports = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(ports, free_ports(len(ports)), strict=True))
    # SeaweedFS creates any bucket that an administrator writes to, so the tests' user is none.
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": PASSWORD}], "actions": may}
        for name, may in {"admin": ["Admin"], "ana": ["Read", "Write", "List"]}.items()
    ]
    with TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        Path(folder, "s3.json").write_text(json.dumps({"identities": identities}))
        environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": "ana",
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
        command = [
            *("weed", "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256"),
            *(
                "-master.raftHashicorp",
                "-master.electionTimeout=1s",
                "-master.heartbeatInterval=100ms",
            ),
            *("-s3", "-s3.config=s3.json", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0"),
            *(f"-{part}.localSocket={folder}/{part}.sock" for part in ("s3", "filer")),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        with subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server:
            try:
                _make_bucket(environment, server, Path(log.name))
                yield environment
            finally:
                server.kill()
                for name, port in ports.items():  # No flag moves these.
                    Path(f"/tmp/seaweedfs-{name.split('.')[0]}-grpc-{port}.sock").unlink(True)


def s3_client(environment):
    from s3fs import S3FileSystem

    return S3FileSystem(
        key=environment["AWS_ACCESS_KEY_ID"],
        secret=environment["AWS_SECRET_ACCESS_KEY"],
        endpoint_url=environment["AWS_ENDPOINT_URL"],
        client_kwargs={"region_name": environment["AWS_DEFAULT_REGION"]},
        use_listings_cache=False,
        skip_instance_cache=True,
    )


def _make_bucket(environment, server, log):
    port, deadline = int(environment["AWS_ENDPOINT_URL"].rpartition(":")[2]), time.time() + 120
    while True:
        assert server.poll() is None and time.time() < deadline, log.read_text()
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                break
        time.sleep(0.2)
    s3_client(environment | {"AWS_ACCESS_KEY_ID": "admin"}).mkdir(BUCKET)
