//! A session's links: those that take sends and requests, and those that carry deliveries and answers.

use std::collections::{BTreeMap, HashMap, VecDeque};

use anyhow::{Context, Result};
use fe2o3_amqp::types::{
    definitions::{self, ErrorCondition, Handle, Role, SenderSettleMode},
    messaging::{Accepted, DeliveryState, Rejected, TargetArchetype},
    performatives::{Attach, Begin, Detach, Disposition, Flow, Performative, Transfer},
    primitives::{Symbol, Value},
};

use crate::{
    Letter, Operation, Rights,
    auth::path_of,
    frames::Outbox,
    management::{Peer, is_node},
    namespace::{LARGEST_MESSAGE, Namespace, Refusal, Settlement},
    queue::{Token, now},
};

const WINDOW: u32 = 1 << 30;
const CREDIT: u32 = 1000;
/// Each data section of such a transfer is a message.
const BATCH_FORMAT: u32 = 0x8001_3700;
const SESSION_FILTER: &str = "com.microsoft:session-filter";

#[derive(Default)]
struct Link {
    path: String,
    /// The client receives on it.
    is_outgoing: bool,
    /// Where requests ask for their answers.
    reply_address: Option<String>,
    session: Option<String>,
    deletes_on_delivery: bool,
    delivery_count: u32,
    credit: u32,
    drains: bool,
    answers: VecDeque<Vec<u8>>,
    /// The first frame of a transfer that is not yet whole, and its payload so far.
    arriving: Option<(Transfer, Vec<u8>)>,
}

pub struct Session {
    channel: u16,
    next_incoming_id: u32,
    next_outgoing_id: u32,
    next_delivery_id: u32,
    links: HashMap<u32, Link>,
    /// By delivery id: the path that the message is in, and its lock.
    unsettled: BTreeMap<u32, (String, Token)>,
}

fn error_of(Refusal(_, condition, description): Refusal) -> definitions::Error {
    definitions::Error::new(ErrorCondition::Custom(condition.into()), Some(description.into()), None)
}

impl Session {
    pub fn begin(channel: u16, begin: Begin, out: &mut Outbox) -> Self {
        let next_incoming_id = begin.next_outgoing_id;
        let ours = Begin { next_outgoing_id: 0, incoming_window: WINDOW, outgoing_window: WINDOW, ..begin };
        out.send(channel, &Begin { remote_channel: Some(channel), ..ours });
        let (links, unsettled) = Default::default();
        Self { channel, next_incoming_id, next_outgoing_id: 0, next_delivery_id: 0, links, unsettled }
    }

    pub fn take(
        &mut self,
        performative: Performative,
        payload: &[u8],
        peer: &mut Peer,
        namespace: &mut Namespace,
        out: &mut Outbox,
    ) -> Result<()> {
        match performative {
            Performative::Attach(attach) => self.attach(attach, peer, namespace, out),
            Performative::Transfer(transfer) => return self.receive(transfer, payload, peer, namespace, out),
            Performative::Disposition(disposition) => self.settle(disposition, namespace, out),
            Performative::Flow(flow) => {
                if let Some(link) = flow.handle.and_then(|it| self.links.get_mut(&it.0)).filter(|it| it.is_outgoing) {
                    let limit = flow.delivery_count.unwrap_or(0) + flow.link_credit.unwrap_or(0);
                    (link.credit, link.drains) = (limit.saturating_sub(link.delivery_count), flow.drain);
                }
            }
            // Its locks outlive it.
            Performative::Detach(detach) if self.links.remove(&detach.handle.0).is_some() => {
                out.send(self.channel, &Detach { error: None, ..detach });
            }
            _ => {}
        }
        Ok(())
    }

    fn attach(&mut self, attach: Attach, peer: &Peer, namespace: &mut Namespace, out: &mut Outbox) {
        let is_outgoing = attach.role == Role::Receiver;
        let target = match attach.target.as_deref() {
            Some(TargetArchetype::Target(target)) => target.address.clone(),
            _ => None,
        };
        let address =
            if is_outgoing { attach.source.as_ref().and_then(|it| it.address.clone()) } else { target.clone() };
        let filters = attach.source.as_ref().and_then(|source| source.filter.as_ref());
        let session = match filters.and_then(|filters| filters.get(&Symbol::from(SESSION_FILTER))) {
            Some(Value::String(name)) => Some(name.clone()),
            _ => None,
        };
        let link = Link {
            path: path_of(&address.unwrap_or_default()),
            is_outgoing,
            reply_address: target,
            session,
            deletes_on_delivery: attach.snd_settle_mode == SenderSettleMode::Settled,
            delivery_count: attach.initial_delivery_count.filter(|_| !is_outgoing).unwrap_or(0),
            credit: if is_outgoing { 0 } else { CREDIT },
            ..Link::default()
        };
        // In .NET's ticks.
        let locked_until = Value::Long((now() + 60_000 + 62_135_596_800_000) * 10_000);
        let (handle, properties) = (attach.handle.clone(), [("com.microsoft:locked-until-utc".into(), locked_until)]);
        let answer = Attach {
            role: if is_outgoing { Role::Sender } else { Role::Receiver },
            initial_delivery_count: is_outgoing.then_some(0),
            max_message_size: (!is_outgoing).then_some(LARGEST_MESSAGE as u64),
            properties: link.session.as_ref().map(|_| properties.into_iter().collect()),
            ..attach
        };
        if let Err(refusal) = check(&link, peer, namespace) {
            out.send(self.channel, &Attach { source: None, target: None, ..answer });
            return out.send(self.channel, &Detach { handle, closed: true, error: Some(error_of(refusal)) });
        }
        out.send(self.channel, &answer);
        self.links.insert(handle.0, link);
        if !is_outgoing {
            self.flow(handle.0, out);
        }
    }

    fn flow(&self, handle: u32, out: &mut Outbox) {
        let link = &self.links[&handle];
        let flow = Flow {
            next_incoming_id: Some(self.next_incoming_id),
            incoming_window: WINDOW,
            next_outgoing_id: self.next_outgoing_id,
            outgoing_window: WINDOW,
            handle: Some(Handle(handle)),
            delivery_count: Some(link.delivery_count),
            link_credit: Some(link.credit),
            available: None,
            drain: link.drains,
            echo: false,
            properties: None,
        };
        out.send(self.channel, &flow);
    }

    fn receive(
        &mut self,
        frame: Transfer,
        piece: &[u8],
        peer: &mut Peer,
        namespace: &mut Namespace,
        out: &mut Outbox,
    ) -> Result<()> {
        self.next_incoming_id = self.next_incoming_id.wrapping_add(1);
        let (handle, has_more) = (frame.handle.0, frame.more);
        let Some(link) = self.links.get_mut(&handle) else { return Ok(()) };
        link.arriving.get_or_insert((frame, Vec::new())).1.extend(piece);
        let Some((transfer, payload)) = link.arriving.take_if(|_| !has_more) else { return Ok(()) };
        link.delivery_count += 1;
        let (path, needs_credit) = (link.path.clone(), link.delivery_count % (CREDIT / 2) == 0);

        let letter = Letter::decode(&payload)?;
        let outcome = if is_node(&path) {
            let reply_to = letter.0.properties.as_ref().and_then(|properties| properties.reply_to.as_ref());
            let is_for_answers = |link: &&mut Link| {
                link.is_outgoing
                    && link.path == path
                    && reply_to.is_none_or(|to| link.reply_address.as_ref() == Some(to))
            };
            let answers = self.links.values_mut().find(is_for_answers).context("no link is there for the answer")?;
            answers.answers.push_back(peer.answer(&path, &letter, namespace).encode());
            Ok(())
        } else if payload.len() > LARGEST_MESSAGE {
            Err(Refusal(413, "amqp:link:message-size-exceeded", "The message is too large."))
        } else {
            let letters = match transfer.message_format {
                Some(BATCH_FORMAT) => letter.sections().into_iter().map(Letter::decode).collect::<Result<_>>()?,
                _ => vec![letter],
            };
            namespace
                .admit(Operation::Send)
                .and_then(|()| letters.into_iter().try_for_each(|it| namespace.send(&path, it)))
        };
        if transfer.settled != Some(true) {
            let outcome = outcome.map(|()| DeliveryState::Accepted(Accepted {}));
            self.answer(Role::Receiver, transfer.delivery_id.context("a transfer has no id")?, outcome, out);
        }
        if needs_credit {
            self.flow(handle, out);
        }
        Ok(())
    }

    fn answer(&self, role: Role, first: u32, outcome: Result<DeliveryState, Refusal>, out: &mut Outbox) {
        let state = Some(
            outcome.unwrap_or_else(|refusal| DeliveryState::Rejected(Rejected { error: Some(error_of(refusal)) })),
        );
        out.send(self.channel, &Disposition { role, first, last: None, settled: true, state, batchable: false });
    }

    fn settle(&mut self, disposition: Disposition, namespace: &mut Namespace, out: &mut Outbox) {
        // What was applied is echoed, and a rejection that carries an error would mean a refusal.
        let echo = match disposition.state.clone() {
            Some(DeliveryState::Rejected(_)) | None => DeliveryState::Rejected(Rejected { error: None }),
            Some(other) => other,
        };
        let settlement = match disposition.state {
            _ if disposition.role == Role::Sender => return,
            Some(DeliveryState::Accepted(_)) => Settlement::Complete,
            Some(DeliveryState::Modified(modified)) if modified.undeliverable_here == Some(true) => Settlement::Defer,
            Some(DeliveryState::Rejected(Rejected { error })) => {
                let info = error.and_then(|error| error.info).map(|info| *info).unwrap_or_default();
                let text = |(name, value): (Symbol, Value)| {
                    if let Value::String(text) = value { Some((name.0, text)) } else { None }
                };
                Settlement::DeadLetter(info.into_iter().filter_map(text).collect())
            }
            _ => Settlement::Unlock,
        };
        let ids = disposition.first..=disposition.last.unwrap_or(disposition.first);
        for (id, (path, token)) in Vec::from_iter(self.unsettled.extract_if(ids, |_, _| true)) {
            let outcome = namespace.settle(&path, &token, &settlement);
            if !disposition.settled {
                self.answer(Role::Sender, id, outcome.map(|()| echo.clone()), out);
            }
        }
    }

    /// Spends what credit the links have.
    pub fn deliver(&mut self, connection: u64, namespace: &mut Namespace, out: &mut Outbox) {
        let mut drained = Vec::new();
        for (handle, link) in self.links.iter_mut().filter(|(_, link)| link.is_outgoing) {
            while link.credit > 0 {
                let (id, mut tag) = (self.next_delivery_id, Token::default());
                let (payload, is_settled) = if is_node(&link.path) {
                    let Some(answer) = link.answers.pop_front() else { break };
                    tag[..4].copy_from_slice(&id.to_be_bytes());
                    (answer, true)
                } else {
                    let Some(queue) = namespace.queue(&link.path) else { break };
                    let Some((token, letter)) = queue.lock_next(link.session.as_deref(), connection) else { break };
                    if link.deletes_on_delivery {
                        queue.remove(&token);
                    } else {
                        self.unsettled.insert(id, (link.path.clone(), token));
                    }
                    // As .NET lays out a GUID.
                    tag = [3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15].map(|index| token[index]);
                    (letter.encode(), link.deletes_on_delivery)
                };
                let transfer = Transfer {
                    handle: Handle(*handle),
                    delivery_id: Some(id),
                    delivery_tag: Some(tag.to_vec().into()),
                    message_format: Some(0),
                    settled: Some(is_settled),
                    more: false,
                    rcv_settle_mode: None,
                    state: None,
                    resume: false,
                    aborted: false,
                    batchable: true,
                };
                self.next_outgoing_id += out.transfer(self.channel, transfer, &payload);
                (self.next_delivery_id, link.delivery_count, link.credit) =
                    (id + 1, link.delivery_count + 1, link.credit - 1);
            }
            if link.drains && link.credit > 0 {
                link.delivery_count += std::mem::take(&mut link.credit);
                drained.push(*handle);
            }
        }
        drained.into_iter().for_each(|handle| self.flow(handle, out));
    }
}

fn check(link: &Link, peer: &Peer, namespace: &mut Namespace) -> Result<(), Refusal> {
    match link.path.strip_suffix("/$management") {
        _ if link.path == "$cbs" => Ok(()),
        Some(path) => peer.may(Rights::Listen, path).and_then(|()| namespace.entity(path).map(drop)),
        None if link.is_outgoing => {
            peer.may(Rights::Listen, &link.path)?;
            let (entity, is_dead) = namespace.entity(&link.path)?;
            let needs_session = entity.settings.requires_session && !is_dead;
            if needs_session == link.session.is_some() { Ok(()) } else { Err(Refusal::NOT_ALLOWED) }
        }
        None => peer.may(Rights::Send, &link.path).and_then(|()| namespace.inlet(&link.path).map(drop)),
    }
}
