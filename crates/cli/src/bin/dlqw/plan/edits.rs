//! The edits apply in the order typed, which clap's derive would lose across different options.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use dlqw_domain::patch::{Edit, Patch};
use serde_json::value::RawValue;

pub struct Edits(pub Patch);

struct Kind {
    option: &'static str,
    values: &'static [&'static str],
    help: &'static str,
    make: fn(&[&String]) -> Edit,
}

const KINDS: [Kind; 4] = [
    Kind {
        option: "set",
        values: &["PLACE", "VALUE"],
        help: "Set a '$body.path' or '#header'. A value that is not JSON is taken as text",
        make: |given| Edit::Set { place: given[0].clone(), value: as_json(given[1]) },
    },
    Kind {
        option: "remove",
        values: &["PLACE"],
        help: "Remove a field or header",
        make: |given| Edit::Remove { place: given[0].clone() },
    },
    Kind {
        option: "rename",
        values: &["PLACE", "NAME"],
        help: "Give a field or header another name",
        make: |given| Edit::Rename { place: given[0].clone(), to: given[1].clone() },
    },
    Kind {
        option: "replace",
        values: &["TEXT", "WITH"],
        help: "Replace each occurrence in a text body",
        make: |given| Edit::Replace { text: given[0].clone(), with: given[1].clone() },
    },
];

fn as_json(value: &str) -> String {
    match serde_json::from_str::<&RawValue>(value) {
        Ok(json) => json.get().into(),
        Err(_) => serde_json::Value::from(value).to_string(),
    }
}

impl Args for Edits {
    fn augment_args(command: Command) -> Command {
        command.args(KINDS.map(|Kind { option, values, help, .. }| {
            let argument = Arg::new(option).long(option).value_names(values).num_args(values.len()).help(help);
            argument.action(ArgAction::Append).allow_negative_numbers(true).help_heading("Edits, for a replay")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Edits {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut edits = Vec::new();
        for Kind { option, values, make, .. } in KINDS {
            let places = matches.indices_of(option).into_iter().flatten().step_by(values.len());
            let given = matches.get_occurrences::<String>(option).into_iter().flatten();
            edits.extend(places.zip(given.map(|given| make(&Vec::from_iter(given)))));
        }
        edits.sort_by_key(|(place, _)| *place);
        Ok(Self(Patch(edits.into_iter().map(|(_, edit)| edit).collect())))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|edits| *self = edits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_keep_their_order_and_values_their_digits() {
        let line = "dlqw --set $a -9007199254740993.10 --rename $a b --remove #c --set $a 007".split(' ');
        let matches = Edits::augment_args(Command::new("dlqw")).get_matches_from(line);
        let patch = Edits::from_arg_matches(&matches).unwrap().0;
        assert_eq!(patch.outline(), ["set $a", "rename $a to b", "remove #c", "set $a"]);
        let set = |value: &str| Edit::Set { place: "$a".into(), value: value.into() };
        assert!(patch.0[0] == set("-9007199254740993.10") && patch.0[3] == set("\"007\""));
    }
}
