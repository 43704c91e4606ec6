"""Sends three tasks and works on them. While the file $OUTAGE exists, each is retried once and then rejected."""

import os
from pathlib import Path

from celery import Celery
from celery.exceptions import Reject
from kombu import Exchange, Queue

app = Celery("shop", broker=os.environ["AMQP_URL"])
app.conf.update(
    accept_content=["json", "msgpack"],
    task_acks_late=True,
    task_default_queue="billing",
    task_queues=[
        Queue(
            "billing",
            Exchange("billing"),
            routing_key="billing",
            queue_arguments={"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "billing.dead"},
        )
    ],
    worker_enable_remote_control=False,
)


@app.task(name="shop.charge", bind=True)
def charge(task, order, password):
    if not Path(os.environ["OUTAGE"]).exists():
        with open(os.environ["CHARGED"], "a") as charged:
            print(order, password, f"retries={task.request.retries}", file=charged)
    elif task.request.retries == 0:
        raise task.retry(countdown=0)
    else:
        raise Reject("the gateway is down", requeue=False)


for order, options in enumerate([{}, {"compression": "gzip"}, {"serializer": "msgpack"}], start=9007199254740993):
    charge.apply_async([order], {"password": "hunter2"}, **options)

app.worker_main(["--quiet", "worker", "--pool=solo", "--without-gossip", "--without-mingle", "--without-heartbeat"])
