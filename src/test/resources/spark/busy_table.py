"""Uses a table from Spark while one client writes to it without a pause, and writes what it saw to seen.json.

Arguments: Firn's port, a folder to work in, and the jar of Iceberg's Spark runtime.
"""

import http.client
import json
import sys
import threading

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

PORT, FOLDER, ICEBERG_JAR = sys.argv[1:]
TABLE = "firn.shop.orders"
MAX_REPLIES = 1_000_000
# If each of these replies were a commit, the stream's snapshot would be expired by the end of its pause.
REPLIES_IN_PAUSE = 1200


class Client(threading.Thread):
    """Posts the ids 0, 1, 2 and so on, each once the one before it is acknowledged."""

    def __init__(self):
        super().__init__(daemon=True)
        self.replies = 0
        self.stopped = threading.Event()
        self.progress = threading.Condition()

    def run(self):
        while self.replies < MAX_REPLIES and not self.stopped.wait(0.01):
            post("records", json.dumps({"id": self.replies, "state": "new"}))
            with self.progress:
                self.replies += 1
                self.progress.notify_all()

    def await_replies(self, count):
        with self.progress:
            goal = self.replies + count
            assert self.progress.wait_for(lambda: self.replies >= goal, 180), "The client gets no replies"


def post(route, body=""):
    connection = http.client.HTTPConnection("127.0.0.1", int(PORT), timeout=60)
    try:
        connection.request("POST", f"/v1/tables/shop.orders/{route}", body, {"Content-Type": "application/json"})
        reply = connection.getresponse()
        answer = json.load(reply)
        assert reply.status == 200, answer
        return answer
    finally:
        connection.close()


def stream_what_is_there():
    writer = spark.readStream.table(TABLE).writeStream.option("checkpointLocation", f"{FOLDER}/checkpoint")
    writer.trigger(availableNow=True).start(f"{FOLDER}/streamed", format="parquet").awaitTermination()


def ids(frame):
    return sorted(row.id for row in frame.select("id").collect())


def merge():
    """Under serializable isolation, any commit by Firn meanwhile fails a try."""
    for _ in range(4):
        try:
            spark.sql(f"""
                MERGE INTO {TABLE} AS t USING (SELECT id FROM range(3)) AS s ON t.id = s.id
                WHEN MATCHED THEN UPDATE SET state = 'merged'""")
            return
        except Py4JJavaError as error:
            if "conflicting" not in str(error):
                raise
    raise AssertionError("MERGE lost every race")


spark = (
    SparkSession.builder.master("local[1]")
    .config(
        map={
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.extraClassPath": ICEBERG_JAR,
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.warehouse.dir": f"{FOLDER}/warehouse",
            "spark.sql.catalog.firn": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.firn.type": "rest",
            "spark.sql.catalog.firn.uri": f"http://127.0.0.1:{PORT}/iceberg",
            "spark.sql.catalog.firn.cache-enabled": "false",
        }
    )
    .getOrCreate()
)
client = Client()
client.start()
client.await_replies(50)
seen = {"repliesBeforeSnapshot": client.replies}
snapshot = post("flush")["snapshotId"]
seen["repliesAfterSnapshot"] = client.replies

stream_what_is_there()
client.await_replies(REPLIES_IN_PAUSE)
seen["repliesBeforeResume"] = client.replies
post("flush")
stream_what_is_there()
seen["streamed"] = ids(spark.read.parquet(f"{FOLDER}/streamed"))

merge()
client.await_replies(10)
client.stopped.set()
client.join()
post("flush")

seen["replies"] = client.replies
seen["atSnapshot"] = ids(spark.sql(f"SELECT id FROM {TABLE} VERSION AS OF {snapshot}"))
seen["all"] = ids(spark.table(TABLE))
seen["merged"] = ids(spark.table(TABLE).where("state = 'merged'"))
spark.stop()
with open(f"{FOLDER}/seen.json", "w") as file:
    json.dump(seen, file)
