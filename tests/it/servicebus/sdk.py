"""An application on Microsoft's SDK: `sdk.py empty|fail|peek|receive ENTITY [COUNT]`. It prints messages as JSON."""

import base64
import datetime
import json
import os
import sys
import uuid

from azure.servicebus import ServiceBusClient, ServiceBusMessage, ServiceBusReceiveMode, ServiceBusSubQueue
from azure.servicebus.amqp import AmqpAnnotatedMessage, AmqpMessageBodyType

command, entity, *count = sys.argv[1:]
name, _, subscription = entity.partition("/Subscriptions/")
session = "customer-7" if "sessions" in name else None
quiet_seconds = float(os.environ["QUIET_SECONDS"])
client = ServiceBusClient.from_connection_string(os.environ["CONNECTION_STRING"])


def receiver(**options):
    if "sub_queue" not in options:
        options["session_id"] = session
    if subscription:
        return client.get_subscription_receiver(name, subscription, **options)
    return client.get_queue_receiver(name, **options)


def take_all(**options):
    with receiver(receive_mode=ServiceBusReceiveMode.RECEIVE_AND_DELETE, **options) as source:
        while page := source.receive_messages(100, quiet_seconds):
            yield from page


def peek_all():
    with receiver(sub_queue=ServiceBusSubQueue.DEAD_LETTER) as source:
        while page := source.peek_messages(250):
            yield from page


def every_kind():
    yield ServiceBusMessage(
        '{"n": 0, "total": 9007199254740993, "password": "hunter2-secret"}',
        message_id="order-0",
        correlation_id="basket-9",
        subject="OrderPlaced",
        content_type="application/json",
        session_id=session,
        partition_key=session,
        to="billing",
        reply_to="answers",
        reply_to_session_id="caller-3",
        time_to_live=datetime.timedelta(minutes=45),
        application_properties={
            "tenant": "é",
            "retries": 3,
            "large": {"TYPE": "LONG", "VALUE": 2**60},
            "ratio": 0.25,
            "urgent": True,
            "trace": uuid.UUID(int=7),
            "placed": datetime.datetime(2024, 1, 15, 10, 30, tzinfo=datetime.UTC),
        },
    )
    yield ServiceBusMessage("plain é", content_type="text/plain", session_id=session)
    yield ServiceBusMessage(bytes(range(256)) * 400, session_id=session)
    yield AmqpAnnotatedMessage(value_body="a value", properties={"message_id": "value", "group_id": session})


def fail(messages):
    with client.get_topic_sender(name) if subscription else client.get_queue_sender(name) as sender:
        for start in range(0, len(messages), 100):
            sender.send_messages(messages[start : start + 100])
    with receiver() as source:
        left = len(messages)
        while left:
            page = source.receive_messages(min(left, 100), 30)
            assert page, "the messages did not arrive"
            for message in page:
                source.dead_letter_message(message, "PaymentDeclined", f"Order {left} was declined")
                left -= 1
    return []


def describe(message):
    raw = message.raw_amqp_message
    is_data = message.body_type == AmqpMessageBodyType.DATA
    properties = (message.application_properties or {}).items()
    return {
        "content": {
            "correlationId": message.correlation_id,
            "subject": message.subject,
            "contentType": message.content_type,
            "sessionId": message.session_id,
            "partitionKey": message.partition_key,
            "to": message.to,
            "replyTo": message.reply_to,
            "replyToSessionId": message.reply_to_session_id,
        },
        "messageId": message.message_id,
        "sequenceNumber": message.sequence_number,
        "enqueuedAt": round(message.enqueued_time_utc.timestamp() * 1000),
        "ttl": raw.header.time_to_live if raw.header else None,
        "body": base64.b64encode(b"".join(message.body)).decode() if is_data else repr(message.body),
        "properties": {key.decode(): repr(value) for key, value in properties},
    }


with client:
    if command == "empty":
        found = [*take_all(), *take_all(sub_queue=ServiceBusSubQueue.DEAD_LETTER)]
    elif command == "fail" and count:
        found = fail([ServiceBusMessage(json.dumps({"n": n}), subject="OrderPlaced") for n in range(int(count[0]))])
    elif command == "fail":
        found = fail(list(every_kind()))
    else:
        found = list({"peek": peek_all, "receive": take_all}[command]())
    json.dump([describe(message) for message in found], sys.stdout)
