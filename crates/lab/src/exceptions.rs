//! The exceptions of the shop's .NET services, and the headers in which their frameworks record them.

use chrono::Utc;
use lapin::BasicProperties;

use crate::broker::text_table;
use crate::events::fake_secret;

#[derive(Debug, PartialEq)]
pub struct Exception {
    pub kind: &'static str,
    message: String,
    /// Innermost first.
    frames: &'static [&'static str],
}

impl Exception {
    /// Its text gives away a password, as such texts do.
    pub fn database_timeout() -> Self {
        let (host, milliseconds) = (fastrand::u8(1..=3), fastrand::u32(15_000..15_400));
        let password = fake_secret("password");
        Self {
            kind: "Npgsql.NpgsqlException",
            message: format!(
                "No free connection after {milliseconds} ms (Host=192.0.2.{host};Username=orders;Password={password})"
            ),
            frames: &[
                "Npgsql.PoolingDataSource.RentAsync(NpgsqlConnection conn, NpgsqlTimeout timeout)",
                "Npgsql.NpgsqlConnection.OpenAsync(CancellationToken cancellationToken)",
                "Shop.Orders.OrderStore.Insert(Order order) in /src/Orders/OrderStore.cs:line 48",
                "Shop.Orders.OrderCreatedHandler.Handle(OrderCreated message) in /src/Orders/Handlers.cs:line 21",
                "NServiceBus.InvokeHandlerTerminator.Terminate(IInvokeHandlerContext context)",
            ],
        }
    }

    pub fn order_not_found(order_id: &str) -> Self {
        Self {
            kind: "Shop.Orders.OrderNotFoundException",
            message: format!("Order {order_id} was not found"),
            frames: &[
                "Shop.Orders.OrderCache.Get(String orderId) in /src/Orders/OrderCache.cs:line 33",
                "Shop.Orders.OrderCancelledHandler.Handle(OrderCancelled message) in /src/Orders/Handlers.cs:line 57",
                "NServiceBus.InvokeHandlerTerminator.Terminate(IInvokeHandlerContext context)",
            ],
        }
    }

    /// It does not name the currency, which is left for the workbench to point out.
    pub fn no_merchant_account(payment_id: &str) -> Self {
        Self {
            kind: "System.InvalidOperationException",
            message: format!("No merchant account can refund {payment_id} to card 4111 1111 1111 1111"),
            frames: &[
                "Shop.Payments.MerchantAccounts.For(Payment payment) in /src/Payments/MerchantAccounts.cs:line 19",
                "Shop.Payments.RefundHandler.Handle(RefundPayment command) in /src/Payments/RefundHandler.cs:line 27",
                "Wolverine.Runtime.Handlers.Executor.ExecuteAsync(MessageContext context)",
            ],
        }
    }

    pub fn unreadable_body(byte: usize) -> Self {
        Self {
            kind: "System.Text.Json.JsonException",
            message: format!("The body is not valid JSON. LineNumber: 0 | BytePositionInLine: {byte}."),
            frames: &[
                "System.Text.Json.JsonSerializer.Deserialize(ReadOnlySpan`1 utf8Json, Type returnType)",
                "Wolverine.Runtime.HandlerPipeline.TryDeserializeEnvelope(Envelope envelope)",
            ],
        }
    }

    pub fn as_nservicebus_records_it(&self, queue: &str, properties: BasicProperties) -> BasicProperties {
        let message_type = properties.kind().as_ref().map_or("", |kind| kind.as_str());
        let headers = [
            ("NServiceBus.EnclosedMessageTypes", format!("Shop.Contracts.{message_type}")),
            ("NServiceBus.FailedQ", queue.into()),
            ("NServiceBus.TimeOfFailure", Utc::now().format("%Y-%m-%d %H:%M:%S:%6f Z").to_string()),
            ("NServiceBus.ExceptionInfo.ExceptionType", self.kind.into()),
            ("NServiceBus.ExceptionInfo.Message", self.message.clone()),
            ("NServiceBus.ExceptionInfo.StackTrace", format!("{}: {}\n{}", self.kind, self.message, self.trace())),
        ];
        adding(headers, properties)
    }

    pub fn as_wolverine_records_it(&self, queue: &str, properties: BasicProperties) -> BasicProperties {
        let headers = [
            ("wolverine-protocol-version", "1.0".into()),
            ("original-destination", format!("rabbitmq://queue/{queue}")),
            ("attempts", "1".into()),
            ("failed-at", Utc::now().timestamp_millis().to_string()),
            ("exception-type", self.kind.into()),
            ("exception-message", self.message.clone()),
            ("exception-stack", self.trace()),
        ];
        adding(headers, properties)
    }

    fn trace(&self) -> String {
        self.frames.iter().map(|frame| format!("   at {frame}")).collect::<Vec<_>>().join("\n")
    }
}

fn adding<const N: usize>(headers: [(&str, String); N], properties: BasicProperties) -> BasicProperties {
    let mut all = properties.headers().clone().unwrap_or_default();
    for (name, value) in &text_table(headers) {
        all.insert(name.clone(), value.clone());
    }
    properties.with_headers(all)
}
