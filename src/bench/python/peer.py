"""The peers that run in Python, each on one thread. It answers each line of standard input with one line.

append DIRECTORY   a line has "duckdb" or "pyarrow", a table, and files that become one commit; or it has "merge",
                   "polars" or "pyarrow", and Parquet files that become one file, and the answer is its size
upsert DIRECTORY   a line names an NDJSON file, which is upserted by event_id; the answer is the number of rows
manifests          a line names a manifest, and the answer is the milliseconds that reading it took
"""

import functools
import os
import sys
import time
import uuid

import duckdb
import pyarrow
import pyarrow.json
import pyarrow.parquet
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.manifest import ManifestFile


@functools.cache
def load(directory, name):
    table = SqlCatalog("firn", uri=f"sqlite:///{directory}/catalog.db").load_table(f"bench.{name}")
    schema = pyarrow.schema(
        field.with_type(pyarrow.string()) if field.type == pyarrow.large_string() else field
        for field in table.schema().as_arrow()
    )
    return table, pyarrow.json.ParseOptions(explicit_schema=schema)


def append(directory):
    duck = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    for line in sys.stdin:
        command, name, *paths = line.rstrip("\n").split("\t")
        if command == "merge":
            print(merge(name, paths, f"{directory}/merged.parquet"), flush=True)
            continue
        table, options = load(directory, name)
        if command == "duckdb":
            append_by_duckdb(duck, table, paths, f"{directory}/{uuid.uuid4()}.parquet")
        else:
            one_thread = pyarrow.json.ReadOptions(use_threads=False)
            table.append(pyarrow.concat_tables(pyarrow.json.read_json(path, one_thread, options) for path in paths))
        print("done", flush=True)


def append_by_duckdb(duck, table, paths, written):
    names = {"string": "VARCHAR", "long": "BIGINT"}
    types = {field.name: names.get(str(field.field_type), str(field.field_type)) for field in table.schema().fields}
    if paths[0].endswith(".csv"):
        rows = f"read_csv({paths}, header = true, auto_detect = false, columns = {types})"
    else:
        rows = f"read_json({paths}, format = 'newline_delimited', columns = {types})"
    duck.execute(f"copy (from {rows}) to '{written}' (compression zstd, compression_level 1)")
    table.add_files([f"file://{written}"], check_duplicate_files=False)


def merge(library, paths, merged):
    if library == "polars":
        # It reads this variable when it is imported.
        os.environ["POLARS_MAX_THREADS"] = "1"
        import polars

        polars.read_parquet(paths).write_parquet(merged, compression_level=1)
    else:
        tables = [pyarrow.parquet.read_table(path, use_threads=False) for path in paths]
        pyarrow.parquet.write_table(pyarrow.concat_tables(tables), merged, compression="zstd")
    return os.path.getsize(merged)


def upsert(directory):
    table, options = load(directory, "clicks")
    for line in sys.stdin:
        rows = pyarrow.json.read_json(line.rstrip("\n"), parse_options=options)
        if table.current_snapshot() is None:
            table.append(rows)
        else:
            # PyIceberg refuses a batch that has a key twice.
            last = {key: index for index, key in enumerate(rows["event_id"].to_pylist())}
            table.upsert(rows.take(list(last.values())), join_cols=["event_id"])
        print(table.current_snapshot().summary["total-records"], flush=True)


def manifests():
    io = PyArrowFileIO()
    for line in sys.stdin:
        manifest = ManifestFile.from_args(
            manifest_path=line.rstrip("\n"), partition_spec_id=0, sequence_number=1, added_snapshot_id=1
        )
        start = time.perf_counter()
        manifest.fetch_manifest_entry(io)
        print((time.perf_counter() - start) * 1000, flush=True)


{"append": append, "upsert": upsert, "manifests": manifests}[sys.argv[1]](*sys.argv[2:])
