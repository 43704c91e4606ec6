use leptos::prelude::*;

use crate::route::Route;

/// Names the page and the browser's tab. Its children are the page's actions.
#[component]
pub fn PageHeader(
    #[prop(into)] title: String,
    #[prop(optional)] parent: Option<(&'static str, Route)>,
    #[prop(optional, into)] about: ViewFn,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    document().set_title(&format!("{title} · DLQ Workbench"));
    view! {
        <header class="page-header">
            <div>
                {parent
                    .map(|(label, route)| {
                        view! {
                            <a class="parent" href=route.href()>
                                {super::Icon::LEFT.view()}
                                {label}
                            </a>
                        }
                    })} <h1>{super::long_name(&title)}</h1> <div class="about">{about.run()}</div>
            </div>
            <div class="actions">{children.map(|children| children())}</div>
        </header>
    }
}

#[component]
pub fn Card(
    #[prop(into)] title: TextProp,
    #[prop(optional)] class: &'static str,
    /// Goes at the far end of the title's line.
    #[prop(optional, into)]
    aside: ViewFn,
    children: Children,
) -> impl IntoView {
    view! {
        <section class=format!("card {class}")>
            <header>
                <h2>{move || title.get()}</h2>
                {aside.run()}
            </header>
            {children()}
        </section>
    }
}

/// Each column is its heading and its class: `number`, `wide` (dropped on a narrow screen) or none.
pub fn table(columns: &[(&'static str, &'static str)], rows: Vec<AnyView>) -> AnyView {
    let heading = |&(name, class): &(&'static str, &'static str)| {
        view! {
            <th scope="col" class=class>
                {name}
            </th>
        }
    };
    view! {
        <table>
            <thead>
                <tr>{columns.iter().map(heading).collect_view()}</tr>
            </thead>
            <tbody>{rows}</tbody>
        </table>
    }
    .into_any()
}

/// One entry of a `<dl>`.
pub fn fact(name: &'static str, value: impl IntoAny) -> AnyView {
    fn entry(name: &'static str, value: AnyView) -> AnyView {
        view! {
            <div>
                <dt>{name}</dt>
                <dd>{value}</dd>
            </div>
        }
        .into_any()
    }
    entry(name, value.into_any())
}

pub fn link(route: &Route, text: &str) -> AnyView {
    view! { <a href=route.href()>{super::long_name(text)}</a> }.into_any()
}

/// A bar of parts, each a class and a count. Widths go through the CSSOM, which the content security policy allows.
pub fn bar(parts: &[(&'static str, u64)], whole: u64) -> AnyView {
    let part = |&(class, count): &(&'static str, u64)| {
        let permille = (count * 1000).div_ceil(whole.max(1)).min(1000);
        view! { <i class=class style:width=format!("{}.{}%", permille / 10, permille % 10) /> }
    };
    view! {
        <span class="bar" aria-hidden="true">
            {parts.iter().map(part).collect_view()}
        </span>
    }
    .into_any()
}
