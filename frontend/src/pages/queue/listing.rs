//! The messages of the picked causes, or else all that match: the stretch of them around what is in sight.

use dlqw_api::{Inspection, MessagePage, MessageQuery, MessageView};
use dlqw_domain::selection::Selection;
use leptos::{prelude::*, task::spawn_local};

use super::{ask, filters};
use crate::{
    api::Request,
    format::thousands,
    remote::Remote,
    ui::{VirtualList, toast},
};

/// A stretch is three of these: the one in sight, and one to either side.
const STEP: u32 = 40;
const LONGEST_RANGE: u32 = 5000;

struct Stretch {
    selection: Selection,
    offset: u32,
    page: MessagePage,
}

#[derive(Clone, Copy)]
pub struct Listing {
    pub list: VirtualList,
    pub page: Remote<MessagePage>,
    /// The positions of the messages that are picked by hand.
    pub ticked: RwSignal<Vec<u32>>,
    inspection: Memo<Inspection>,
    picked: Memo<Selection>,
    stretch: RwSignal<Option<Stretch>>,
}

fn request(inspection: Memo<Inspection>, selection: Selection, offset: u32, limit: u32) -> Request<MessagePage> {
    ask(inspection, "messages").json(&MessageQuery { selection, offset, limit: Some(limit), with_content: false })
}

impl Listing {
    pub fn new(inspection: Memo<Inspection>, revision: Memo<String>) -> Self {
        let (picked, stretch) = (Memo::new(|_| filters::picked()), RwSignal::new(None::<Stretch>));
        let list = VirtualList::new(Memo::new(move |_| stretch.read().as_ref().map_or(0, |it| it.page.matched as u32)));
        let wanted = Memo::new(move |_| (list.first_in_sight() / STEP).saturating_sub(1) * STEP);
        let (offset, ticked) = (RwSignal::new(wanted.get_untracked()), RwSignal::new(Vec::new()));
        let page = Remote::new(move || request(inspection, picked.get(), offset.get(), 3 * STEP)).following(revision);
        Effect::new(move || {
            if let Some(page) = page.get().filter(|_| page.is_current()) {
                stretch.set(Some(Stretch { selection: picked.get_untracked(), offset: offset.get_untracked(), page }));
            }
        });
        // One question at a time, however fast the scroll bar is dragged.
        Effect::new(move || {
            let is_answered = stretch.read().as_ref().is_some_and(|it| it.offset == offset.get_untracked());
            if wanted.get() != offset.get_untracked() && (is_answered || page.problem().is_some()) {
                offset.set(wanted.get());
            }
        });
        // What is out of sight must not stay ticked.
        let start_over = move |_: &Selection, _: Option<&Selection>, _| {
            list.scroll_to(0.0);
            offset.set(0);
            ticked.set(Vec::new());
        };
        Effect::watch(move || picked.get(), start_over, false);
        Self { list, page, ticked, inspection, picked, stretch }
    }

    /// How many there are, once that is known for the filters as they are now.
    pub fn matched(self) -> Option<u64> {
        self.stretch.read().as_ref().filter(|it| it.selection == *self.picked.read()).map(|it| it.page.matched)
    }

    pub fn at<T>(self, index: u32, read: impl FnOnce(&MessageView) -> T) -> Option<T> {
        let stretch = self.stretch.read();
        let Stretch { offset, page, .. } = stretch.as_ref()?;
        page.messages.get(index.checked_sub(*offset)? as usize).map(read)
    }

    /// The index and the position of the message after or before this position.
    pub fn neighbour(self, position: u32, forward: bool) -> Option<(u32, u32)> {
        let stretch = self.stretch.read();
        let Stretch { offset, page, .. } = stretch.as_ref()?;
        let mut listed = page.messages.iter().enumerate().map(|(at, message)| (offset + at as u32, message.position));
        if forward { listed.find(|(_, it)| *it > position) } else { listed.rfind(|(_, it)| *it < position) }
    }

    pub fn tick(self, positions: &[u32], on: bool) {
        self.ticked.try_update(|ticked| {
            ticked.retain(|position| !positions.contains(position));
            ticked.extend(positions.iter().filter(|_| on));
        });
    }

    /// The rows between two indexes may have left the page, so the server is asked for them.
    pub fn tick_between(self, one: u32, other: u32, on: bool) {
        let (picked, count) = (self.picked.get_untracked(), one.abs_diff(other) + 1);
        if count > LONGEST_RANGE {
            let most = thousands(LONGEST_RANGE.into());
            return toast(format!("At most {most} messages are ticked at once. Pick a cause, or search."));
        }
        let range = request(self.inspection, picked.clone(), one.min(other), count);
        spawn_local(async move {
            match range.send().await {
                Ok(_) if self.picked.try_get_untracked() != Some(picked) => {}
                Ok(page) => self.tick(&page.messages.iter().map(|it| it.position).collect::<Vec<_>>(), on),
                Err(problem) => toast(problem.message),
            }
        });
    }
}
