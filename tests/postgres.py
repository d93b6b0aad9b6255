"""A real PostgreSQL server on loopback, and MIMIC's files loaded into it."""

import gzip
import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg2

PASSWORD = "pl@nted/secret#1"
TYPES = {
    r"^measurement_time$": "varchar",
    r".*(time|date)$|^do[bd]": "timestamp",
    r"^valuenum$|^value_as_number$": "double precision",
    r"(concept|person|occurrence|detail|site)_id$|_of_birth$": "bigint",
    r"^(hadm|subject|icustay|stay)_id$|itemid$|^anchor_(age|year)$": "integer",
    r"^error$|^hospital_expire_flag$": "smallint",
    r"": "varchar",
}


def find_programs():
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    return next((Path(path).parent for path in found if path), None)


class Server:
    """`admin` owns everything. `reader` needs a password, and may only read."""

    def __init__(self, port):
        self.port = port

    def url(self, database, password=PASSWORD):
        secret = f":{password}" if password else ""
        return f"postgresql://reader{secret}@127.0.0.1:{self.port}/{database}"

    @contextmanager
    def cursor(self, database):
        options = {"host": "127.0.0.1", "port": self.port, "user": "admin", "dbname": database}
        with closing(psycopg2.connect(**options)) as connection:
            connection.autocommit = True
            yield connection.cursor()

    def execute(self, database, statement):
        with self.cursor(database) as cursor:
            cursor.execute(statement)

    def load(self, database, schemas, inherit=False):
        """Like the standard builds, with `chartevents` partitioned by itemid in either way."""
        self.execute("postgres", f"CREATE DATABASE {database}")
        with self.cursor(database) as cursor:
            for schema, folder in schemas.items():
                cursor.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}; SET search_path = {schema}")
                for path in [*folder.glob("[!dD0-9]*.csv*"), *folder.glob("d[ie]a*.csv*")]:
                    _load_table(cursor, path, inherit)
                cursor.execute(f"GRANT USAGE ON SCHEMA {schema} TO reader")
                cursor.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO reader")
        return self.url(database, password=None)


def _load_table(cursor, path, inherit):
    name = path.name.split(".")[0].lower()
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        headings = file.readline().strip().replace('"', "").lower().split(",")
        columns = ", ".join(
            f"{heading} {next(kind for p, kind in TYPES.items() if re.search(p, heading))}"
            for heading in headings
        )
        if name == "chartevents" and not inherit:
            cursor.execute(f"""
                CREATE TABLE {name} ({columns}) PARTITION BY RANGE (itemid);
                CREATE TABLE {name}_1 PARTITION OF {name} FOR VALUES FROM (0) TO (220000);
                CREATE TABLE {name}_2 PARTITION OF {name} DEFAULT""")
        else:
            cursor.execute(f"CREATE TABLE {name} ({columns})")
        if name == "chartevents" and inherit:
            cursor.execute(f"CREATE TABLE {name}_1 (CHECK (itemid > 0)) INHERITS ({name})")
            name += "_1"
        cursor.copy_expert(f"COPY {name} FROM STDIN CSV", file)


@contextmanager
def serving(programs):
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", folder, *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=admin", "--auth=trust", "--no-sync", "--encoding=UTF8")
        rules = "host all admin 127.0.0.1/32 trust\nhost all reader 127.0.0.1/32 scram-sha-256\n"
        Path(folder, "pg_hba.conf").write_text(rules)
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c autovacuum=off"
        run("pg_ctl", "start", "-l", "log", "-o", f"{options} -c timezone=America/New_York")
        try:
            server = Server(port)
            server.execute("postgres", f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'")
            yield server
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
