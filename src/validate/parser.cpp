#include <algorithm>
#include <optional>
#include <utility>

#include "validate/listing.hpp"

namespace minidxnn::dxil {
namespace {

std::optional<Instruction::Kind> kindOf(const Token& opcode) {
  using Kind = Instruction::Kind;
  constexpr std::pair<std::string_view, Kind> kKinds[] = {{"phi", Kind::Choice},
                                                          {"select", Kind::Choice},
                                                          {"getelementptr", Kind::ElementPointer},
                                                          {"bitcast", Kind::Cast},
                                                          {"addrspacecast", Kind::Cast},
                                                          {"add", Kind::Add},
                                                          {"sub", Kind::Subtract},
                                                          {"mul", Kind::Multiply},
                                                          {"shl", Kind::ShiftLeft},
                                                          {"and", Kind::And},
                                                          {"or", Kind::Or}};
  for (const auto& [word, kind] : kKinds) {
    if (opcode.is(word)) return kind;
  }
  return std::nullopt;
}

/// Skips flags and attributes, such as `inbounds`, `nuw` and `dereferenceable(4)`.
void skipToType(Statement& statement) {
  while (!statement.atEnd() && !TypeTable::starts(statement.peek())) statement.skip();
}

/// The global that is followed by an argument list.
std::string_view calledName(const Statement& statement) {
  const std::vector<Token>& tokens = statement.tokens();
  const auto name = std::adjacent_find(tokens.begin(), tokens.end(), [](const Token& token, const Token& next) {
    return token.kind == Token::Kind::Global && next.is("(");
  });
  return name == tokens.end() ? std::string_view() : name->text;
}

std::string_view debugLocation(const Statement& statement) {
  const std::vector<Token>& tokens = statement.tokens();
  const auto tag = std::adjacent_find(tokens.begin(), tokens.end(), [](const Token& token, const Token& next) {
    return token.kind == Token::Kind::Metadata && token.text == "dbg" && next.kind == Token::Kind::Metadata;
  });
  return tag == tokens.end() ? std::string_view() : tag[1].text;
}

/// Reads the statements of one function's body.
class FunctionParser {
 public:
  FunctionParser(TypeTable& types, Statement& statement) : types_(types), in_(statement) {}

  void parseStatement() {
    std::string_view result;
    if (in_.peek().kind == Token::Kind::Local) {
      result = in_.take().text;
      in_.expect("=");
    }
    std::optional<Instruction> instruction;
    if (in_.accept("call") || (in_.accept("tail") && in_.accept("call"))) {
      instruction = parseCall();
    } else if (kindOf(in_.peek())) {
      instruction = parseOperation(false);
    } else if (calledName(in_).starts_with(kLinAlgPrefix)) {
      in_.failExpecting("'call'");  // Whatever else is skipped, a LinAlg operation never is.
    }
    if (!instruction) return;
    instruction->location = debugLocation(in_);
    const std::size_t index = add(std::move(*instruction));
    if (!result.empty()) results_[result] = index;
  }

  Function finish(std::string_view name) {
    for (Instruction& instruction : function_.instructions) {
      for (Operand& operand : instruction.operands) {
        if (operand.kind != Operand::Kind::Opaque) continue;
        const auto result = results_.find(operand.name);
        if (result == results_.end()) continue;
        operand.kind = Operand::Kind::Result;
        operand.instruction = result->second;
      }
    }
    function_.name = name;
    return std::move(function_);
  }

 private:
  std::size_t add(Instruction instruction) {
    instruction.line = in_.line();
    function_.instructions.push_back(std::move(instruction));
    return function_.instructions.size() - 1;
  }

  std::optional<Instruction> parseCall() {
    const std::string_view callee = calledName(in_);
    if (callee.starts_with("dx.hl.")) {
      throw ListingError(in_.line(), "this is DXC's high-level form; compile without -fcgl");
    }
    if (!callee.starts_with("dx.op.")) function_.callees.push_back(callee);
    const bool isLinAlg = callee.starts_with(kLinAlgPrefix);
    if (!isLinAlg && callee != "dx.op.annotateHandle") return std::nullopt;

    skipToType(in_);
    Instruction call{.kind = isLinAlg ? Instruction::Kind::LinAlgCall : Instruction::Kind::AnnotateHandle,
                     .type = &types_.parse(in_),
                     .callee = callee};
    if (in_.peek().kind != Token::Kind::Global) in_.failExpecting("the operation's name");
    in_.take();
    in_.expect("(");
    if (!in_.peek().is(")")) parseOperands(call);
    in_.expect(")");
    return call;
  }

  /// A constant expression has its operands in parentheses, and each with its type.
  Instruction parseOperation(bool isConstant) {
    const Token opcode = in_.take();
    Instruction operation{.kind = *kindOf(opcode)};
    while (in_.peek().kind == Token::Kind::Word && !TypeTable::starts(in_.peek())) in_.take();
    if (isConstant) in_.expect("(");

    if (opcode.is("phi")) {
      operation.type = &types_.parse(in_);
      parseIncomingValues(operation);
    } else if (opcode.is("select")) {
      parseOperands(operation);
      if (operation.operands.size() != 3) in_.failExpecting("a condition and two values");
      operation.operands.erase(operation.operands.begin());
      operation.type = operation.operands[0].type;
    } else if (operation.kind == Instruction::Kind::ElementPointer) {
      operation.type = &types_.parse(in_);
      in_.expect(",");
      parseOperands(operation);
    } else if (operation.kind == Instruction::Kind::Cast) {
      operation.operands = {parseValue(types_.parse(in_))};
      in_.expect("to");
      operation.type = &types_.parse(in_);
    } else {
      operation.type = &types_.parse(in_);
      operation.operands = {parseValue(*operation.type)};
      in_.expect(",");
      operation.operands.push_back(parseValue(isConstant ? types_.parse(in_) : *operation.type));
    }
    if (isConstant) in_.expect(")");
    return operation;
  }

  /// Takes a comma, unless metadata follows it.
  bool listContinues() { return in_.peek(1).kind != Token::Kind::Metadata && in_.accept(","); }

  void parseOperands(Instruction& instruction) {
    do {
      instruction.operands.push_back(parseValue(types_.parse(in_)));
    } while (listContinues());
  }

  void parseIncomingValues(Instruction& phi) {
    do {
      in_.expect("[");
      phi.operands.push_back(parseValue(*phi.type));
      in_.expect(",");
      in_.take();  // The block.
      in_.expect("]");
    } while (listContinues());
  }

  Operand parseValue(const Type& type) {
    Operand operand{.type = &type};
    if (in_.atListBreak()) in_.failExpecting("a value");
    // The value comes last, after any attributes.
    while (!in_.atListBreak() && !in_.peek().is("to")) {
      const Token token = in_.peek();
      operand = {.type = &type, .name = token.text};
      if (kindOf(token)) {
        operand.kind = Operand::Kind::Result;
        operand.instruction = add(parseOperation(true));
        continue;
      }
      if (token.kind == Token::Kind::Integer) operand.constant = token.integer();
      if (token.is("true")) operand.constant = 1;
      if (token.is("{") && in_.peek(2).kind == Token::Kind::Integer) operand.constant = in_.peek(2).integer();
      if (token.is("undef")) operand.kind = Operand::Kind::Undefined;
      if (token.kind == Token::Kind::Global) operand.kind = Operand::Kind::Global;
      // Parentheses end a constant expression of another kind, whose value is not worked out.
      if (token.kind == Token::Kind::Local || token.is("(")) operand.kind = Operand::Kind::Opaque;
      in_.skip();
    }
    return operand;
  }

  TypeTable& types_;
  Statement& in_;
  Function function_;
  std::unordered_map<std::string_view, std::size_t> results_;
};

Function parseFunction(Lexer& lexer, Statement& statement, TypeTable& types) {
  const std::string_view name = calledName(statement);
  const int firstLine = statement.line();
  FunctionParser parser(types, statement);
  while (lexer.read(statement) && !statement.peek().is("define")) {
    if (statement.accept("}")) return parser.finish(name);
    parser.parseStatement();
  }
  throw ListingError(firstLine, "this function has no end; the listing is cut short");
}

void parseGlobal(std::string_view name, Statement& statement, Listing& listing) {
  while (!statement.atEnd()) {
    if (statement.accept("global") || statement.accept("constant")) {
      listing.globals[name] = &listing.types.parse(statement);
      return;
    }
    statement.skip();
  }
}

void parseDefinition(Statement& statement, Listing& listing) {
  const Token name = statement.peek();
  const bool isName =
      name.kind == Token::Kind::Local || name.kind == Token::Kind::Global || name.kind == Token::Kind::Metadata;
  if (!isName) statement.failExpecting("a definition or a declaration");
  statement.take();
  statement.expect("=");
  if (name.kind == Token::Kind::Local) {
    statement.expect("type");
    listing.types.define(name.text, statement);
  } else if (name.kind == Token::Kind::Global) {
    parseGlobal(name.text, statement, listing);
  } else {
    listing.metadata.define(name.text, statement);
  }
}

}  // namespace

Listing parseListing(std::string_view text) {
  Listing listing;
  Lexer lexer(text);
  Statement statement;
  while (lexer.read(statement)) {
    const Token first = statement.peek();
    if (first.is("define")) {
      listing.functions.push_back(parseFunction(lexer, statement, listing.types));
    } else if (!first.is("declare") && !first.is("attributes") && !first.is("target") && !first.text.starts_with('$')) {
      parseDefinition(statement, listing);
    }
  }
  listing.metadata.requireComplete();
  for (const Function& function : listing.functions) {
    for (const Instruction& instruction : function.instructions) listing.metadata.requireNode(instruction.location);
  }
  return listing;
}

}  // namespace minidxnn::dxil
