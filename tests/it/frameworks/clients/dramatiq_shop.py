"""Sends three messages and works on them. While the file $OUTAGE exists, each is retried once and then given up."""

import os
import signal
from pathlib import Path

import dramatiq
from dramatiq.brokers.rabbitmq import RabbitmqBroker
from dramatiq.middleware import CurrentMessage

broker = RabbitmqBroker(url=os.environ["AMQP_URL"])
broker.add_middleware(CurrentMessage())
dramatiq.set_broker(broker)


@dramatiq.actor(queue_name="billing", max_retries=1, min_backoff=10, max_backoff=20)
def charge(order, password):
    if Path(os.environ["OUTAGE"]).exists():
        raise ConnectionError(f"Order {order} got HTTP 503 with password={password}")
    retries = CurrentMessage.get_current_message().options.get("retries", 0)
    with open(os.environ["CHARGED"], "a") as charged:
        print(order, password, f"retries={retries}", file=charged)


for order in range(9007199254740993, 9007199254740996):
    charge.send(order, password="hunter2")

broker.emit_after("process_boot")
dramatiq.Worker(broker, worker_threads=1, worker_timeout=100).start()
signal.pause()
