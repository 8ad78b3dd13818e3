//! Lowers expressions and the targets of assignments.

use std::rc::Rc;

use oxc_ast::ast::{self, AssignmentOperator, BinaryOperator, Expression as Js, LogicalOperator, UnaryOperator};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::Lowering;
use crate::scan::js::source::syntax::{Call, Comparison, Expression, Pattern};

impl Lowering<'_> {
    pub fn expression(&mut self, js: &Js<'_>) -> Expression {
        self.descend(Expression::Undefined, |this| this.expression_by_kind(js))
    }

    pub fn optional(&mut self, js: Option<&Js<'_>>) -> Expression {
        js.map_or(Expression::Undefined, |js| self.expression(js))
    }

    fn pair(&mut self, left: &Js<'_>, right: &Js<'_>) -> Box<[Expression; 2]> {
        Box::new([self.expression(left), self.expression(right)])
    }

    fn expression_by_kind(&mut self, js: &Js<'_>) -> Expression {
        match js {
            Js::BooleanLiteral(literal) => Expression::Bool(literal.value),
            Js::NullLiteral(_) => Expression::Null,
            Js::NumericLiteral(literal) => Expression::Number(literal.value),
            Js::RegExpLiteral(literal) => Expression::Regex(literal.span.source_text(self.text).into()),
            Js::StringLiteral(literal) => Expression::Text(literal.value.as_str().into()),
            Js::TemplateLiteral(template) => self.template(template),
            Js::Identifier(name) if name.name == "undefined" => Expression::Undefined,
            Js::Identifier(name) => Expression::Name(name.name.as_str().into()),
            Js::ThisExpression(_) => Expression::Name("this".into()),
            Js::Super(_) => Expression::Name("super".into()),
            Js::ArrayExpression(array) => Expression::List(array.elements.iter().map(|item| self.item(item)).collect()),
            Js::ObjectExpression(object) => {
                Expression::Object(object.properties.iter().map(|property| self.property(property)).collect())
            }
            Js::ArrowFunctionExpression(arrow) => Expression::Function(self.arrow(arrow)),
            Js::FunctionExpression(function) => Expression::Function(self.function(function)),
            Js::ClassExpression(class) => self.class(class),
            Js::AssignmentExpression(assignment) => self.assignment(assignment),
            Js::AwaitExpression(awaited) => Expression::Await(Box::new(self.expression(&awaited.argument))),
            Js::YieldExpression(yielded) => self.optional(yielded.argument.as_ref()),
            Js::BinaryExpression(binary) => self.binary(binary),
            Js::LogicalExpression(logical) => match logical.operator {
                LogicalOperator::And => Expression::And(self.pair(&logical.left, &logical.right)),
                LogicalOperator::Or => Expression::Or(self.pair(&logical.left, &logical.right)),
                LogicalOperator::Coalesce => Expression::Coalesce(self.pair(&logical.left, &logical.right)),
            },
            Js::ConditionalExpression(choice) => Expression::Conditional(Box::new(
                [&choice.test, &choice.consequent, &choice.alternate].map(|part| self.expression(part)),
            )),
            Js::UnaryExpression(unary) => match (unary.operator, self.expression(&unary.argument)) {
                (UnaryOperator::LogicalNot, operand) => operand.negated(),
                (UnaryOperator::Typeof, operand) => Expression::TypeOf(Box::new(operand)),
                (UnaryOperator::Delete, Expression::Member(member)) => {
                    Expression::assignment(Pattern::Member(member), Expression::Undefined)
                }
                (UnaryOperator::Void, operand) => Expression::Sequence(vec![operand, Expression::Undefined]),
                (UnaryOperator::UnaryNegation, Expression::Number(number)) => Expression::Number(-number),
                (UnaryOperator::UnaryPlus, operand) => operand,
                (_, operand) => Expression::Derived(vec![operand]),
            },
            Js::UpdateExpression(update) => {
                Expression::assignment(self.simple_target(&update.argument), Expression::Derived(Vec::new()))
            }
            Js::SequenceExpression(sequence) => {
                Expression::Sequence(sequence.expressions.iter().map(|part| self.expression(part)).collect())
            }
            Js::CallExpression(call) => self.call(&call.callee, &call.arguments, false, call.span),
            Js::NewExpression(new) => self.call(&new.callee, &new.arguments, true, new.span),
            Js::TaggedTemplateExpression(tagged) => {
                let (callee, arguments) = (self.expression(&tagged.tag), vec![self.template(&tagged.quasi)]);
                Expression::Call(Box::new(Call { callee, arguments, is_new: false, line: self.line(tagged.span) }))
            }
            Js::ImportExpression(import) => {
                let (callee, arguments) = (Expression::Name("require".into()), vec![self.expression(&import.source)]);
                Expression::Call(Box::new(Call { callee, arguments, is_new: false, line: self.line(import.span) }))
            }
            Js::ChainExpression(chain) => match &chain.expression {
                ast::ChainElement::CallExpression(call) => self.call(&call.callee, &call.arguments, false, call.span),
                ast::ChainElement::TSNonNullExpression(inner) => self.expression(&inner.expression),
                member => Expression::Member(self.member(member.to_member_expression())),
            },
            Js::TSAsExpression(cast) => self.cast(&cast.expression, &cast.type_annotation),
            Js::TSTypeAssertion(cast) => self.cast(&cast.expression, &cast.type_annotation),
            Js::TSSatisfiesExpression(inner) => self.expression(&inner.expression),
            Js::TSNonNullExpression(inner) => self.expression(&inner.expression),
            Js::TSInstantiationExpression(inner) => self.expression(&inner.expression),
            Js::JSXElement(_) | Js::JSXFragment(_) => {
                let mut found = Vec::new();
                walk::walk_expression(&mut JsxExpressions { lowering: self, found: &mut found }, js);
                Expression::Derived(found)
            }
            other => other
                .as_member_expression()
                .map_or(Expression::Derived(Vec::new()), |member| Expression::Member(self.member(member))),
        }
    }

    fn cast(&mut self, js: &Js<'_>, to: &ast::TSType<'_>) -> Expression {
        match to {
            ast::TSType::TSTypeReference(named) => {
                Expression::Cast(Box::new(self.expression(js)), named.type_name.span().source_text(self.text).into())
            }
            _ => self.expression(js),
        }
    }

    fn template(&mut self, template: &ast::TemplateLiteral<'_>) -> Expression {
        let mut parts = Vec::new();
        for (index, quasi) in template.quasis.iter().enumerate() {
            parts.push(Expression::Text(quasi.value.cooked.as_ref().unwrap_or(&quasi.value.raw).as_str().into()));
            parts.extend(template.expressions.get(index).map(|hole| self.expression(hole)));
        }
        Expression::Concatenation(parts)
    }

    fn item(&mut self, item: &ast::ArrayExpressionElement<'_>) -> Expression {
        match item {
            ast::ArrayExpressionElement::SpreadElement(spread) => {
                Expression::Spread(Box::new(self.expression(&spread.argument)))
            }
            other => self.optional(other.as_expression()),
        }
    }

    pub fn key(&mut self, key: &ast::PropertyKey<'_>) -> Expression {
        key.name().map_or_else(|| self.optional(key.as_expression()), |name| Expression::Text((*name).into()))
    }

    fn property(&mut self, property: &ast::ObjectPropertyKind<'_>) -> (Option<Expression>, Expression) {
        match property {
            ast::ObjectPropertyKind::SpreadProperty(spread) => (None, self.expression(&spread.argument)),
            ast::ObjectPropertyKind::ObjectProperty(property) => {
                let name = property.key.name().filter(|_| property.value.is_function());
                (Some(self.key(&property.key)), self.named(name.as_deref(), |this| this.expression(&property.value)))
            }
        }
    }

    fn member(&mut self, member: &ast::MemberExpression<'_>) -> Rc<[Expression; 2]> {
        let key = match member {
            ast::MemberExpression::ComputedMemberExpression(computed) => self.expression(&computed.expression),
            ast::MemberExpression::StaticMemberExpression(named) => {
                Expression::Text(named.property.name.as_str().into())
            }
            ast::MemberExpression::PrivateFieldExpression(private) => {
                Expression::Text(private.field.name.as_str().into())
            }
        };
        let object = self.expression(member.object());
        let is_optional = member.optional() || object.is_in_an_optional_chain();
        Rc::new([if is_optional { Expression::Optional(Box::new(object)) } else { object }, key])
    }

    fn call(&mut self, callee: &Js<'_>, arguments: &[ast::Argument<'_>], is_new: bool, span: Span) -> Expression {
        let callee = self.expression(callee);
        let lower = |argument: &ast::Argument<'_>| match argument {
            ast::Argument::SpreadElement(spread) => Expression::Spread(Box::new(self.expression(&spread.argument))),
            other => self.optional(other.as_expression()),
        };
        let arguments: Vec<Expression> = arguments.iter().map(lower).collect();
        self.makes_routes |= makes_routes(&callee, &arguments);
        Expression::Call(Box::new(Call { callee, arguments, is_new, line: self.line(span) }))
    }

    fn binary(&mut self, binary: &ast::BinaryExpression<'_>) -> Expression {
        let [left, right] = *self.pair(&binary.left, &binary.right);
        let compare = |comparison, left, right| Expression::Compare(comparison, Box::new([left, right]));
        match binary.operator {
            BinaryOperator::StrictEquality => compare(Comparison::Same, left, right),
            BinaryOperator::StrictInequality => compare(Comparison::Same, left, right).negated(),
            BinaryOperator::Equality => compare(Comparison::Equal, left, right),
            BinaryOperator::Inequality => compare(Comparison::Equal, left, right).negated(),
            BinaryOperator::LessThan => compare(Comparison::Less, left, right),
            BinaryOperator::GreaterThan => compare(Comparison::Less, right, left),
            BinaryOperator::LessEqualThan => compare(Comparison::AtMost, left, right),
            BinaryOperator::GreaterEqualThan => compare(Comparison::AtMost, right, left),
            BinaryOperator::In => compare(Comparison::In, left, right),
            BinaryOperator::Instanceof => compare(Comparison::InstanceOf, left, right),
            BinaryOperator::Addition => Expression::Concatenation(vec![left, right]),
            _ => Expression::Derived(vec![left, right]),
        }
    }

    fn assignment(&mut self, assignment: &ast::AssignmentExpression<'_>) -> Expression {
        let property = assignment.left.as_member_expression().and_then(ast::MemberExpression::static_property_name);
        let value = self.named(property, |this| this.expression(&assignment.right));
        let target = self.target(&assignment.left);
        let before = match &target {
            Pattern::Name(name) => Expression::Name(name.clone()),
            Pattern::Member(member) => Expression::Member(member.clone()),
            _ => Expression::Undefined,
        };
        let value = match assignment.operator {
            AssignmentOperator::Assign => value,
            AssignmentOperator::Addition => Expression::Concatenation(vec![before, value]),
            AssignmentOperator::LogicalAnd => Expression::And(Box::new([before, value])),
            AssignmentOperator::LogicalOr => Expression::Or(Box::new([before, value])),
            AssignmentOperator::LogicalNullish => Expression::Coalesce(Box::new([before, value])),
            _ => Expression::Derived(vec![before, value]),
        };
        Expression::assignment(target, value)
    }

    fn simple_target(&mut self, target: &ast::SimpleAssignmentTarget<'_>) -> Pattern {
        if let ast::SimpleAssignmentTarget::AssignmentTargetIdentifier(name) = target {
            return Pattern::Name(name.name.as_str().into());
        }
        let member = target
            .as_member_expression()
            .or_else(|| target.get_expression()?.get_inner_expression().as_member_expression());
        member.map_or(Pattern::Hole, |member| Pattern::Member(self.member(member)))
    }

    pub fn target(&mut self, target: &ast::AssignmentTarget<'_>) -> Pattern {
        let inner = |this: &mut Self, target: Option<&ast::AssignmentTargetMaybeDefault<'_>>| match target {
            Some(ast::AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(default)) => {
                this.target(&default.binding)
            }
            other => other
                .and_then(|target| target.as_assignment_target())
                .map_or(Pattern::Hole, |target| this.target(target)),
        };
        self.descend(Pattern::Hole, |this| match target {
            ast::AssignmentTarget::ArrayAssignmentTarget(list) => {
                Pattern::List(list.elements.iter().map(|item| inner(this, item.as_ref())).collect())
            }
            ast::AssignmentTarget::ObjectAssignmentTarget(object) => {
                let property = |property: &ast::AssignmentTargetProperty<'_>| match property {
                    ast::AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(short) => {
                        let name = short.binding.name.as_str();
                        (Some(Expression::Text(name.into())), Pattern::Name(name.into()))
                    }
                    ast::AssignmentTargetProperty::AssignmentTargetPropertyProperty(long) => {
                        (Some(this.key(&long.name)), inner(this, Some(&long.binding)))
                    }
                };
                Pattern::Object(object.properties.iter().map(property).collect())
            }
            simple => this.simple_target(simple.to_simple_assignment_target()),
        })
    }
}

/// Whether the call creates a router, or looks as if it adds a route to one.
fn makes_routes(callee: &Expression, arguments: &[Expression]) -> bool {
    use Expression::{Call, Function, Member, Name, Text};
    let has_a_route =
        matches!(arguments, [Text(path), .., Function(_) | Name(_) | Member(_) | Call(_)] if path.starts_with('/'));
    match callee {
        Name(name) => ["express", "Router", "Hono", "OpenAPIHono"].contains(&&**name),
        Member(member) if let Text(method) = &member[1] => match &**method {
            "Router" => true,
            "get" | "post" | "put" | "patch" | "delete" | "use" => has_a_route,
            _ => false,
        },
        _ => false,
    }
}

/// Collects the expressions inside JSX, because one of them may be a server action.
struct JsxExpressions<'l, 't> {
    lowering: &'l mut Lowering<'t>,
    found: &'l mut Vec<Expression>,
}

impl<'a> Visit<'a> for JsxExpressions<'_, '_> {
    fn visit_jsx_child(&mut self, child: &ast::JSXChild<'a>) {
        self.lowering
            .descend((), |lowering| walk::walk_jsx_child(&mut JsxExpressions { lowering, found: self.found }, child));
    }

    fn visit_jsx_expression(&mut self, inner: &ast::JSXExpression<'a>) {
        self.found.extend(inner.as_expression().map(|js| self.lowering.expression(js)));
    }
}
