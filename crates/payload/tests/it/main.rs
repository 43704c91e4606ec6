mod bodies;
mod corpus;
mod grouping;
mod limits;
mod options;
mod readers;
mod support;
mod wrappers;
