"""Peeks at every dead letter of a queue with Microsoft's SDK, and prints their count and the seconds it took."""

import sys
import time

from azure.servicebus import ServiceBusClient, ServiceBusSubQueue


def peek_all(connection_string: str, queue: str) -> int:
    count = 0
    with (
        ServiceBusClient.from_connection_string(connection_string) as client,
        client.get_queue_receiver(queue, sub_queue=ServiceBusSubQueue.DEAD_LETTER) as receiver,
    ):
        while page := receiver.peek_messages(250):
            count += len(page)
    return count


started: float = time.perf_counter()
print(peek_all(*sys.argv[1:]), time.perf_counter() - started)
