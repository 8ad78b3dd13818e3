//! Lowers statements and declarations.

use oxc_ast::ast::{self, Declaration, Statement as Js};
use oxc_span::GetSpan;

use super::Lowering;
use crate::scan::js::source::syntax::{Expression, Pattern, Statement};

fn is_hoisted(statement: &Statement) -> bool {
    matches!(statement, Statement::Declare { value: Expression::Function(function), .. } if !function.is_arrow)
}

impl Lowering<'_> {
    pub fn block(&mut self, statements: &[Js<'_>]) -> Vec<Statement> {
        let mut lowered = Vec::new();
        statements.iter().for_each(|statement| self.descend((), |this| this.statement(statement, &mut lowered)));
        lowered.sort_by_key(|statement| !is_hoisted(statement));
        lowered
    }

    fn nested(&mut self, statement: &Js<'_>) -> Statement {
        match statement {
            Js::BlockStatement(block) => Statement::Block(self.block(&block.body)),
            other => Statement::Block(self.block(std::slice::from_ref(other))),
        }
    }

    fn statement(&mut self, js: &Js<'_>, out: &mut Vec<Statement>) {
        let once = |before: Vec<Statement>, body| {
            Statement::Block(before.into_iter().chain([Statement::Loop(None, Box::new(body))]).collect())
        };
        let lowered = match js {
            Js::BlockStatement(_) => self.nested(js),
            Js::ExpressionStatement(statement) => Statement::Expression(self.expression(&statement.expression)),
            Js::ReturnStatement(statement) => Statement::Return(self.optional(statement.argument.as_ref())),
            Js::ThrowStatement(statement) => Statement::Throw(self.expression(&statement.argument)),
            Js::BreakStatement(_) | Js::ContinueStatement(_) => Statement::Jump,
            Js::LabeledStatement(labeled) => once(Vec::new(), self.nested(&labeled.body)),
            Js::IfStatement(choice) => {
                let (test, then) = (self.expression(&choice.test), self.nested(&choice.consequent));
                let otherwise =
                    choice.alternate.as_ref().map_or(Statement::NOTHING, |otherwise| self.nested(otherwise));
                Statement::If(test, Box::new([then, otherwise]))
            }
            Js::WhileStatement(repeat) => {
                once(vec![Statement::Expression(self.expression(&repeat.test))], self.nested(&repeat.body))
            }
            Js::DoWhileStatement(repeat) => once(Vec::new(), self.nested(&repeat.body)),
            Js::ForStatement(repeat) => {
                let mut before = Vec::new();
                if let Some(ast::ForStatementInit::VariableDeclaration(variables)) = &repeat.init {
                    self.variables(variables, &mut before);
                }
                // Running the update first makes the counter stand for any of its values.
                before.push(Statement::Expression(self.optional(repeat.update.as_ref())));
                once(before, self.nested(&repeat.body))
            }
            Js::ForOfStatement(each) => {
                let items = self.expression(&each.right);
                self.for_each(&each.left, items, &each.body)
            }
            Js::ForInStatement(each) => {
                let keys = Expression::Derived(vec![self.expression(&each.right)]);
                self.for_each(&each.left, keys, &each.body)
            }
            Js::SwitchStatement(switch) => {
                let subject = self.expression(&switch.discriminant);
                let case = |case: &ast::SwitchCase<'_>| {
                    (case.test.as_ref().map(|test| self.expression(test)), self.block(&case.consequent))
                };
                Statement::Switch(subject, switch.cases.iter().map(case).collect())
            }
            Js::TryStatement(attempt) => self.try_statement(attempt),
            other => match other.as_declaration() {
                Some(declaration) => return self.declaration(declaration, out),
                None => return self.import_or_export(other, out),
            },
        };
        out.push(lowered);
    }

    fn try_statement(&mut self, attempt: &ast::TryStatement<'_>) -> Statement {
        let body = Statement::Block(self.block(&attempt.block.body));
        let catch = attempt.handler.as_ref().map(|handler| {
            let error = handler.param.as_ref().map_or(Pattern::Hole, |parameter| self.pattern(&parameter.pattern));
            (error, Box::new(Statement::Block(self.block(&handler.body.body))))
        });
        let finally = Statement::Block(self.block(attempt.finalizer.as_ref().map_or(&[], |block| &block.body)));
        Statement::Try { body: Box::new(body), catch, finally: Box::new(finally) }
    }

    fn for_each(&mut self, left: &ast::ForStatementLeft<'_>, items: Expression, body: &Js<'_>) -> Statement {
        let pattern = match left {
            ast::ForStatementLeft::VariableDeclaration(variables) => {
                variables.declarations.first().map_or(Pattern::Hole, |first| self.pattern(&first.id))
            }
            target => self.target(target.to_assignment_target()),
        };
        Statement::Loop(Some((pattern, items)), Box::new(self.nested(body)))
    }

    fn variables(&mut self, variables: &ast::VariableDeclaration<'_>, out: &mut Vec<Statement>) {
        for variable in variables.declarations.iter().filter(|_| !variables.declare) {
            // Inside a function, a variable gives its name only to a function that is assigned to it directly.
            let names_it = self.name.is_empty() || variable.init.as_ref().is_some_and(ast::Expression::is_function);
            let name = variable.id.get_binding_identifier().filter(|_| names_it).map(|id| id.name.as_str());
            let value = self.named(name, |this| this.optional(variable.init.as_ref()));
            out.push(Statement::Declare {
                pattern: self.pattern(&variable.id),
                value,
                is_var: variables.kind.is_var(),
            });
        }
    }

    pub fn declaration(&mut self, declaration: &Declaration<'_>, out: &mut Vec<Statement>) {
        let name = declaration.id().map_or("", |id| id.name.as_str());
        match declaration {
            Declaration::VariableDeclaration(variables) => self.variables(variables, out),
            Declaration::FunctionDeclaration(function) if function.body.is_some() => {
                out.push(Statement::constant(name, Expression::Function(self.function(function))))
            }
            Declaration::ClassDeclaration(class) => {
                out.push(Statement::constant(name, self.named(Some(name), |this| this.class(class))))
            }
            Declaration::TSEnumDeclaration(listed) => {
                let member = |member: &ast::TSEnumMember<'_>| {
                    let own = || Expression::Text(member.id.static_name().as_str().into());
                    let text = member.initializer.as_ref().filter(|value| value.is_string_literal());
                    (Some(own()), text.map_or_else(own, |text| self.expression(text)))
                };
                out.push(Statement::constant(
                    name,
                    Expression::Object(listed.body.members.iter().map(member).collect()),
                ));
            }
            Declaration::TSTypeAliasDeclaration(alias)
                if alias.type_parameters.is_none() && self.is_a_brand(&alias.type_annotation) =>
            {
                let line = self.line(alias.span);
                self.module.brands.push((name.into(), line));
            }
            Declaration::TSImportEqualsDeclaration(import) => {
                if let ast::TSModuleReference::ExternalModuleReference(reference) = &import.module_reference {
                    self.import(name, &reference.expression, Some("default"));
                }
            }
            _ => {}
        }
    }

    /// Recognizes `string & { __brand: … }` and `Brand<string, …>`.
    fn is_a_brand(&self, written: &ast::TSType<'_>) -> bool {
        match written {
            ast::TSType::TSIntersectionType(parts) => parts
                .types
                .iter()
                .any(|part| matches!(part, ast::TSType::TSStringKeyword(_) | ast::TSType::TSNumberKeyword(_))),
            ast::TSType::TSTypeReference(named) => ["Brand", "Branded", "Opaque", "Tagged", "Nominal"]
                .contains(&named.type_name.span().source_text(self.text)),
            _ => false,
        }
    }
}
