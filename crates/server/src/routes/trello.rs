//! Trello's settings and cards.

use axum::{Json, extract::State, http::StatusCode};
use dlqw_api::{Card, CardSubject, Cards, Trello, TrelloInput};
use dlqw_app::App;
use dlqw_domain::id::InspectionId;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    answer::{Answer, Failure},
    auth::Caller,
    extract::{Body, Path},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(trello, set_trello, forget_trello))
        .routes(routes!(find_cards))
        .routes(routes!(create_card))
}

/// Read Trello's settings (admin)
#[utoipa::path(get, path = "/trello", responses((status = OK, body = Option<Trello>)))]
async fn trello(State(app): State<App>, caller: Caller) -> Answer<Option<Trello>> {
    Ok(Json(app.trello(&caller).await?))
}

/// Check and save Trello's settings (admin)
#[utoipa::path(put, path = "/trello", request_body = TrelloInput, responses((status = OK, body = Trello)))]
async fn set_trello(State(app): State<App>, caller: Caller, Body(input): Body<TrelloInput>) -> Answer<Trello> {
    Ok(Json(app.set_trello(&caller, input).await?))
}

/// Forget Trello's settings (admin)
#[utoipa::path(delete, path = "/trello", responses((status = NO_CONTENT)))]
async fn forget_trello(State(app): State<App>, caller: Caller) -> Result<StatusCode, Failure> {
    app.forget_trello(&caller).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Find the cards of a message or a cause
#[utoipa::path(
    post, path = "/inspections/{id}/cards/search",
    request_body = CardSubject,
    responses((status = OK, body = Cards))
)]
async fn find_cards(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<InspectionId>,
    Body(about): Body<CardSubject>,
) -> Answer<Cards> {
    Ok(Json(app.find_cards(&caller, &id, about).await?))
}

/// Make a card for a message or a cause (operator)
#[utoipa::path(post, path = "/inspections/{id}/cards", request_body = CardSubject, responses((status = OK, body = Card)))]
async fn create_card(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<InspectionId>,
    Body(about): Body<CardSubject>,
) -> Answer<Card> {
    Ok(Json(app.create_card(&caller, &id, about).await?))
}
