//! Lowers functions, their parameters, and classes.

use std::rc::Rc;

use oxc_ast::ast::{self, BindingPattern, ClassElement};
use oxc_span::Span;

use super::{Lowering, says_use_server};
use crate::scan::js::source::syntax::{Class, Expression, Function, Pattern, Statement};
use crate::text::Name;

/// What a function and an arrow function have in common.
struct Callable<'b, 'a> {
    span: Span,
    parameters: &'b ast::FormalParameters<'a>,
    body: Body<'b, 'a>,
    is_async: bool,
    is_arrow: bool,
}

enum Body<'b, 'a> {
    Block(Option<&'b ast::FunctionBody<'a>>),
    Expression(&'b ast::Expression<'a>),
}

impl Lowering<'_> {
    pub fn function(&mut self, function: &ast::Function<'_>) -> Rc<Function> {
        let name = function.id.as_ref().map(|id| id.name.as_str());
        let (span, parameters, body) = (function.span, &*function.params, Body::Block(function.body.as_deref()));
        let callable = Callable { span, parameters, body, is_async: function.r#async, is_arrow: false };
        self.named(name, |this| this.callable(callable))
    }

    pub fn arrow(&mut self, arrow: &ast::ArrowFunctionExpression<'_>) -> Rc<Function> {
        let body = match &arrow.body {
            ast::ArrowFunctionBody::FunctionBody(block) => Body::Block(Some(block)),
            other => Body::Expression(other.to_expression()),
        };
        let (span, parameters) = (arrow.span, &*arrow.params);
        self.callable(Callable { span, parameters, body, is_async: arrow.r#async, is_arrow: true })
    }

    fn callable(&mut self, callable: Callable<'_, '_>) -> Rc<Function> {
        let Callable { span, parameters, body: written, is_async, is_arrow } = callable;
        let is_a_guard = self.take_guard_comment(span);
        let outer_makes_routes = std::mem::take(&mut self.makes_routes);
        let mut body: Vec<Statement> = parameters.items.iter().filter_map(as_a_field).collect();
        match written {
            Body::Block(block) => body.extend(block.map(|block| self.block(&block.statements)).unwrap_or_default()),
            Body::Expression(result) => body.push(Statement::Return(self.expression(result))),
        }
        let mut patterns: Vec<Pattern> = parameters
            .items
            .iter()
            .map(|parameter| self.with_default(&parameter.pattern, parameter.initializer.as_deref()))
            .collect();
        patterns
            .extend(parameters.rest.as_ref().map(|rest| Pattern::Rest(Box::new(self.pattern(&rest.rest.argument)))));
        let function = Rc::new(Function {
            name: self.name.clone(),
            line: self.line(span),
            parameters: patterns,
            body,
            is_async,
            is_arrow,
            is_a_guard,
        });
        if matches!(written, Body::Block(Some(block)) if says_use_server(&block.directives)) {
            self.module.inline_actions.push(function.clone());
        }
        if std::mem::replace(&mut self.makes_routes, outer_makes_routes) {
            self.module.router_factories.push(function.clone());
        }
        function
    }

    fn with_default(&mut self, pattern: &BindingPattern<'_>, default: Option<&ast::Expression<'_>>) -> Pattern {
        let pattern = self.pattern(pattern);
        match default {
            Some(default) => Pattern::Default(Box::new((pattern, self.expression(default)))),
            None => pattern,
        }
    }

    pub fn pattern(&mut self, pattern: &BindingPattern<'_>) -> Pattern {
        self.descend(Pattern::Hole, |this| match pattern {
            BindingPattern::BindingIdentifier(id) => Pattern::Name(id.name.as_str().into()),
            BindingPattern::AssignmentPattern(default) => this.with_default(&default.left, Some(&default.right)),
            BindingPattern::ObjectPattern(object) => {
                let mut parts: Vec<_> = object
                    .properties
                    .iter()
                    .map(|property| (Some(this.key(&property.key)), this.pattern(&property.value)))
                    .collect();
                parts.extend(object.rest.as_ref().map(|rest| (None, this.pattern(&rest.argument))));
                Pattern::Object(parts)
            }
            BindingPattern::ArrayPattern(list) => {
                let mut parts: Vec<_> = list
                    .elements
                    .iter()
                    .map(|item| item.as_ref().map_or(Pattern::Hole, |item| this.pattern(item)))
                    .collect();
                parts.extend(list.rest.as_ref().map(|rest| Pattern::Rest(Box::new(this.pattern(&rest.argument)))));
                Pattern::List(parts)
            }
        })
    }

    pub fn class(&mut self, class: &ast::Class<'_>) -> Expression {
        let parent = class.heritage.as_ref().map(|heritage| self.expression(&heritage.expression));
        let mut lowered = Class { parent, constructor: None, members: Vec::new(), statics: Vec::new() };
        let (methods, fields): (Vec<_>, Vec<_>) =
            class.body.body.iter().partition(|element| matches!(element, ClassElement::MethodDefinition(_)));
        for element in methods.into_iter().chain(fields) {
            let Some(name) = element.property_key().and_then(ast::PropertyKey::name).map(|name| Name::from(&*name))
            else {
                continue;
            };
            let value = match element {
                ClassElement::MethodDefinition(method) if method.value.body.is_none() => continue,
                ClassElement::MethodDefinition(method) if method.kind.is_constructor() => {
                    lowered.constructor = Some(self.function(&method.value));
                    continue;
                }
                ClassElement::MethodDefinition(method) if method.kind.is_accessor() => Expression::Name(name.clone()),
                ClassElement::MethodDefinition(method) => {
                    Expression::Function(self.named(Some(&name), |this| this.function(&method.value)))
                }
                ClassElement::PropertyDefinition(field) => {
                    self.named(Some(&name), |this| this.optional(field.value.as_ref()))
                }
                _ => continue,
            };
            if element.r#static() { &mut lowered.statics } else { &mut lowered.members }.push((name, value));
        }
        Expression::Class(Rc::new(lowered))
    }
}

/// `constructor(private db)` implies `this.db = db`.
fn as_a_field(parameter: &ast::FormalParameter<'_>) -> Option<Statement> {
    let name = parameter
        .pattern
        .get_binding_identifier()
        .filter(|_| parameter.accessibility.is_some() || parameter.readonly)?
        .name
        .as_str();
    let field = Pattern::field("this", name);
    Some(Statement::Expression(Expression::assignment(field, Expression::Name(name.into()))))
}
