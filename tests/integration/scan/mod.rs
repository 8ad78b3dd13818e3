//! Tests of `veridor scan`, and the source and helpers that they share.

mod completeness;
mod feeding;
mod groups;
mod guards;
mod inventory;
mod model_servers;
mod results;
mod review;
mod seeded;
mod since;

use crate::support::{Outcome, Project};

/// An application with three leads, on lines 4 to 6, and a route that guards the same model.
const LEAKY: &str = "const app = require('express')(), { prisma } = require('./db');
const where = (req) => ({ id: req.params.id });
app.get('/mine/:id', async (req, res) => res.json(await prisma.parcel.findFirst({ where: { ...where(req), senderId: req.user.id } })));
app.get('/parcels/:id', async (req, res) => res.json(await prisma.parcel.findFirst({ where: where(req), select: { label: true } })));
app.get('/depots/:id', async (req, res) => res.json(await prisma.depot.findFirst({ where: where(req) })));
app.get('/vans/:id', async (req, res) => res.json(await prisma.van.findFirst({ where: where(req) })));
";

/// The start of an application, with one route that is guarded.
const GUARDED: &str = "const app = require('express')(), prisma = new (require('@prisma/client').PrismaClient)();
app.get('/mine/:id', async (req, res) => res.json(await prisma.book.findFirst({ where: { id: req.params.id, ownerId: req.user.id } })));
";

fn sources(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    files.iter().for_each(|(path, text)| project.write(&format!("src/{path}"), text));
    project
}

/// Scans the project's `src`, and parses the JSON output as the outcome's document.
fn scan(project: &Project, flags: &[&str]) -> Outcome {
    project.json(&[&["scan", "src"], flags].concat())
}
