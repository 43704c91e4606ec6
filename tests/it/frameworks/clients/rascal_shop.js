// Sends three messages and works on them. While the file $OUTAGE exists, each is republished once and then given up:
// rejected with `immediateNack`, or forwarded if $RECOVERY says so.

const fs = require('node:fs');
const rascal = require('rascal');

const { AMQP_URL, OUTAGE, CHARGED, RECOVERY } = process.env;
const forwards = RECOVERY === 'forward';
const deadLetters = { 'x-dead-letter-exchange': 'failures' };
const lastResort = forwards
  ? { strategy: 'forward', publication: 'failures' }
  : { strategy: 'republish', immediateNack: true };

const vhost = {
  connection: { url: AMQP_URL },
  exchanges: ['orders', 'failures'],
  queues: { billing: { options: { arguments: forwards ? {} : deadLetters } }, 'billing.dead': {} },
  bindings: ['orders[order.placed] -> billing', 'failures[#] -> billing.dead'],
  publications: { orders: { exchange: 'orders', routingKey: 'order.placed' }, failures: { exchange: 'failures' } },
  subscriptions: { billing: { queue: 'billing' } },
};

function charge(message, { order, password }, ackOrNack) {
  if (fs.existsSync(OUTAGE)) {
    const error = new Error(`Order ${order} got HTTP 503 with password=${password}`);
    return ackOrNack(Object.assign(error, { code: 'EGATEWAY' }), [{ strategy: 'republish', attempts: 1 }, lastResort]);
  }
  const retries = message.properties.headers.rascal.recovery?.billing?.republished ?? 0;
  if (message.fields.routingKey === 'order.placed') {
    fs.appendFileSync(CHARGED, `${order} ${password} retries=${retries}\n`);
  }
  return ackOrNack();
}

async function main() {
  const broker = await rascal.BrokerAsPromised.create(rascal.withDefaultConfig({ vhosts: { '/': vhost } }));
  (await broker.subscribe('billing')).on('message', charge);
  for (const order of ['9007199254740993', '9007199254740994', '9007199254740995']) {
    await broker.publish('orders', { order, password: 'hunter2' });
  }
}

main();
