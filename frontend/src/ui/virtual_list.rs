//! A list of any length, of which only the rows in sight are in the page.

use std::ops::Range;

use leptos::{html, prelude::*};

use crate::scroll;

const ROW_HEIGHT: f64 = 56.0;
/// Browsers cap an element's height at a few hundred thousand rows, so a longer list is scaled down to this.
const TALLEST: f64 = 1_000_000.0;
/// This much at either end is never scaled, so that scrolling meets the list's end and the scroll bar's together.
const UNSCALED_END: f64 = 50_000.0;
/// The style sheet keeps the list no taller.
const ROWS_IN_SIGHT: u32 = 16;
const SPARE_ROWS: u32 = 8;
const REMEMBERED_AS: &str = "list";

#[derive(Clone, Copy)]
pub struct VirtualList {
    rows: Memo<u32>,
    /// How far the list is scrolled, in the pixels that it would have unscaled.
    offset: RwSignal<f64>,
    /// By how much that exceeds what the browser has scrolled.
    shift: RwSignal<f64>,
    viewport: RwSignal<NodeRef<html::Div>>,
}

/// Takes a position between 0 and `from` to one between 0 and `to`.
fn rescale(position: f64, from: f64, to: f64) -> f64 {
    if from == to || position <= UNSCALED_END {
        position
    } else if position >= from - UNSCALED_END {
        position + to - from
    } else {
        UNSCALED_END + (position - UNSCALED_END) * (to - 2.0 * UNSCALED_END) / (from - 2.0 * UNSCALED_END)
    }
}

impl VirtualList {
    pub fn new(rows: Memo<u32>) -> Self {
        let offset = RwSignal::new(scroll::recall(REMEMBERED_AS));
        Self { rows, offset, shift: RwSignal::new(0.0), viewport: RwSignal::default() }
    }

    pub fn first_in_sight(self) -> u32 {
        (self.offset.get() / ROW_HEIGHT) as u32
    }

    /// The rows that are in the page.
    fn drawn(self) -> Range<u32> {
        let first = self.first_in_sight();
        first.saturating_sub(SPARE_ROWS)..(first + ROWS_IN_SIGHT + SPARE_ROWS).min(self.rows.get())
    }

    /// The viewport, and how far it and the unscaled list can be scrolled.
    fn measure(self) -> Option<(web_sys::HtmlDivElement, f64, f64)> {
        let viewport = self.viewport.try_get_untracked()?.try_get_untracked()??;
        let (height, in_sight) = (f64::from(self.rows.get_untracked()) * ROW_HEIGHT, viewport.client_height());
        let room = |height: f64| (height - f64::from(in_sight)).max(0.0);
        Some((viewport, room(height.min(TALLEST)), room(height)))
    }

    pub fn scroll_to(self, offset: f64) {
        let Some((viewport, scaled, unscaled)) = self.measure() else { return self.offset.set(offset) };
        let offset = offset.clamp(0.0, unscaled);
        viewport.set_scroll_top(rescale(offset, unscaled, scaled).round() as i32);
        self.shift.set(offset - f64::from(viewport.scroll_top()));
        self.offset.set(offset);
    }

    /// Scrolls no further than it takes.
    pub fn bring_into_sight(self, row: u32) {
        if let Some((viewport, ..)) = self.measure() {
            let top = f64::from(row) * ROW_HEIGHT;
            let least = top + ROW_HEIGHT - f64::from(viewport.client_height());
            self.scroll_to(self.offset.get_untracked().max(least).min(top));
        }
    }

    /// A wheel or a finger moves the list pixel for pixel. Only a leap, as by the scroll bar, is scaled.
    fn follow(self) {
        let Some((viewport, scaled, unscaled)) = self.measure() else { return };
        let top = f64::from(viewport.scroll_top());
        let moved = top + self.shift.get_untracked() - self.offset.get_untracked();
        if moved.abs() > f64::from(viewport.client_height()) || top <= 0.0 || top >= scaled {
            self.shift.set(rescale(top, scaled, unscaled).round() - top);
        }
        self.offset.set((top + self.shift.get_untracked()).clamp(0.0, unscaled));
    }

    /// `row` gives the content of the row with that index.
    pub fn view(self, label: &'static str, row: Callback<u32, AnyView>) -> AnyView {
        let viewport = NodeRef::new();
        self.viewport.set(viewport);
        let settle = move || {
            // Until the rows have come, the place that was recalled would be cut down to the top.
            if let Some(offset) = self.offset.try_get_untracked().filter(|_| self.rows.get_untracked() > 0) {
                self.scroll_to(offset);
            }
        };
        Effect::watch(move || self.rows.get(), move |_, _, _| request_animation_frame(settle), true);
        let mut rest = debounce(scroll::REST, move |()| {
            // Puts the scroll bar where the list now is, which moves no row.
            settle();
            scroll::remember(REMEMBERED_AS, self.offset.try_get_untracked().unwrap_or(0.0));
        });
        let drawn = Memo::new(move |_| self.drawn());
        let pixels = |length: f64| format!("{length}px");
        view! {
            <div
                node_ref=viewport
                class="virtual"
                role="group"
                aria-label=label
                tabindex="0"
                on:scroll=move |_| {
                    self.follow();
                    rest(());
                }
            >
                <div style:height=move || pixels((f64::from(self.rows.get()) * ROW_HEIGHT).min(TALLEST))>
                    <ul style:top=move || pixels(f64::from(drawn.read().start) * ROW_HEIGHT - self.shift.get())>
                        <For each=move || drawn.get() key=u32::clone let:index>
                            <li
                                style:height=pixels(ROW_HEIGHT)
                                aria-posinset=index + 1
                                aria-setsize=move || self.rows.get()
                            >
                                {row.run(index)}
                            </li>
                        </For>
                    </ul>
                </div>
            </div>
        }
        .into_any()
    }
}
