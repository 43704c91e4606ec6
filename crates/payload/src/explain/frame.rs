//! The innermost frame that is the application's own. Line numbers are left out, so a cause outlives a deployment.

use super::{LONGEST_PART, cut, exception::java_root_cause};

#[rustfmt::skip]
const LIBRARY_NAMESPACES: &[&str] = &[
    // .NET
    "System.", "Microsoft.", "MassTransit.", "NServiceBus.", "Rebus.", "EasyNetQ.", "Wolverine.", "JasperFx.", "Marten.",
    "Internal.Generated.", "RabbitMQ.", "Newtonsoft.", "Npgsql.", "Dapper.", "Polly.", "MediatR.", "Autofac.", "Castle.",
    "AutoMapper.", "FluentValidation.", "StackExchange.", "MongoDB.", "MySqlConnector.", "Amazon.", "Azure.", "Grpc.",
    "Refit.", "Stripe.", "lambda_method",
    // The JVM
    "java.", "javax.", "jakarta.", "jdk.", "sun.", "com.sun.", "kotlin.", "kotlinx.", "scala.", "org.springframework.",
    "org.apache.", "org.hibernate.", "org.postgresql.", "org.aspectj.", "com.mysql.", "com.zaxxer.", "com.fasterxml.",
    "tools.jackson.", "com.rabbitmq.", "com.google.", "com.mongodb.", "com.amazonaws.", "software.amazon.", "com.stripe.",
    "io.netty.", "io.micrometer.", "io.grpc.", "io.lettuce.", "io.github.resilience4j.", "reactor.", "feign.", "okhttp3.",
    "okio.", "oracle.",
    // PHP
    "Symfony\\", "Doctrine\\", "Illuminate\\", "GuzzleHttp\\", "Monolog\\", "Twig\\", "Stripe\\", "Aws\\", "PDO",
];

const LIBRARY_FOLDERS: &[&str] = &[
    "site-packages",
    "dist-packages",
    "/lib/python",
    "\\Lib\\",
    "/dramatiq/",
    "<frozen ",
    "/gems/",
    "/lib/ruby/",
    "<internal:",
];

pub(crate) fn top_application_frame(trace: &str) -> Option<String> {
    let mut frame = if trace.starts_with("Traceback (") {
        trace.lines().rev().find_map(python)?
    } else {
        let in_lines = |text: &str| text.lines().find_map(|line| qualified(line).or_else(|| ruby(line)));
        let root = java_root_cause(trace);
        in_lines(root).or_else(|| in_lines(&trace[..trace.len() - root.len()]))?
    };
    frame.truncate(cut(&frame, LONGEST_PART).len());
    Some(frame)
}

/// `at Shop.Gateway.Charge(Order order)`, or PHP's `#0 /app/Handler.php(25): App\Gateway->charge()`.
fn qualified(line: &str) -> Option<String> {
    let call = match line.trim_ascii_start().strip_prefix("at ") {
        Some(call) => call,
        None => line.strip_prefix('#')?.split_once(": ").filter(|(_, call)| call.contains('\\'))?.1,
    };
    // Java may put a module or a class loader in front.
    let name = call[..call.find('(')?].rsplit('/').next()?.trim();
    let is_library = LIBRARY_NAMESPACES.iter().any(|prefix| name.starts_with(prefix));
    (!is_library && !name.contains("$$") && !name.contains("$Proxy")).then(|| without_compiler_names(name))
}

/// `Consumer.<Consume>d__5.MoveNext` is `Consumer.Consume`, and `Listener.lambda$handle$0` is `Listener.handle`.
fn without_compiler_names(name: &str) -> String {
    if let Some((class, lambda)) = name.split_once(".lambda$") {
        return format!("{class}.{}", lambda.split('$').next().unwrap_or(lambda));
    }
    let generated = name.split_once(".<").or_else(|| name.split_once("+<")).and_then(|(class, rest)| {
        let mut methods = rest.split('<').filter_map(|piece| Some(piece.split_once('>')?.0));
        Some((class, methods.find(|method| !method.is_empty())?))
    });
    generated.map_or_else(|| name.to_owned(), |(class, method)| format!("{class}.{method}"))
}

/// `  File "/app/tasks.py", line 12, in charge`
fn python(line: &str) -> Option<String> {
    let (path, rest) = line.strip_prefix("  File \"")?.split_once("\", line ")?;
    in_file(path, rest.split_once(", in ")?.1)
}

/// `/app/worker.rb:12:in 'charge'`
fn ruby(line: &str) -> Option<String> {
    let (place, function) = line.split_once(":in ")?;
    in_file(place.rsplit_once(':')?.0, function.trim_matches(['`', '\'']))
}

/// Without its folder, which may hold a release's number.
fn in_file(path: &str, function: &str) -> Option<String> {
    let file = path.rsplit(['/', '\\']).next()?;
    (!LIBRARY_FOLDERS.iter().any(|folder| path.contains(folder))).then(|| format!("{file}:{function}"))
}
