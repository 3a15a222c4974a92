#include "model/portable/model_layers.hpp"

#include <algorithm>

#include "model/formulas.hpp"
#include "support/rounding.hpp"

namespace minidxnn::portable {

using Function = std::function<Expression(const Expression&)>;

/// The values between two layers.
class ModelLayers::Values {
 public:
  virtual ~Values() = default;

  virtual Expression get(int index) const = 0;
  /// Those after it are lost.
  virtual void set(int index, const Expression& value) = 0;
  /// Replaces them by activation(W x + b). Unless `slope` is null, it keeps that function of W x + b too.
  virtual void multiply(const TiledLayer& layer, const Function& activation, const Function& slope) = 0;
  /// Multiplies them by the slopes that were kept last, and forgets those.
  virtual void applySlopes() = 0;

  Expressions getAll(Code& code, const std::string& name, int first, int count) const {
    Expressions all;
    for (int i = first; i < first + count; ++i) all.push_back(code.let(name, get(i)));
    return all;
  }
  void setAll(int first, const Expressions& values) {
    for (const Expression& value : values) set(first++, value);
  }
};

namespace {

/// Each is a local of its own.
class NamedValues final : public ModelLayers::Values {
 public:
  explicit NamedValues(Code& code) : code_(code) {}

  Expression get(int index) const override { return values_.at(index); }

  void set(int index, const Expression& value) override {
    values_.resize(index, value);
    values_.push_back(value);
  }

  void multiply(const TiledLayer& layer, const Function& activation, const Function& slope) override {
    values_ = multiplyLiterally(code_, layer, values_);
    if (slope) slopes_.emplace_back();
    for (Expression& value : values_) {
      if (slope) slopes_.back().push_back(code_.let("slope", slope(value)));
      value = code_.let("x", activation(value));
    }
  }

  void applySlopes() override {
    for (std::size_t i = 0; i < slopes_.back().size(); ++i)
      values_[i] = code_.let("delta", values_[i] * slopes_.back()[i]);
    slopes_.pop_back();
  }

 private:
  Code& code_;
  Expressions values_;
  std::vector<Expressions> slopes_;
};

/// They lie in two arrays by turns, and the products are loops.
class ArrayValues final : public ModelLayers::Values {
 public:
  ArrayValues(Code& code, int count, std::vector<float>& parameters, Fetch fetch)
      : code_(code),
        parameters_(parameters),
        fetch_(std::move(fetch)),
        from_(code.array("x", Type::Float4, count)),
        to_(code.array("x", Type::Float4, count)) {}

  Expression get(int index) const override { return from_.at(integer(index), Type::Float4); }
  void set(int index, const Expression& value) override { code_.assign(get(index), value); }

  void multiply(const TiledLayer& layer, const Function& activation, const Function& slope) override {
    const Expression start = integer(std::ssize(parameters_) / 4);
    parameters_.insert(parameters_.end(), layer.values.begin(), layer.values.end());
    if (slope) slopes_.emplace_back(code_.array("slopes", Type::Float4, layer.rowGroups), layer.rowGroups);
    code_.loop("row", layer.rowGroups, [&](const Expression& row) {
      const Expression biases = code_.let("biases", start + row * integer(layer.stride()));
      const Expression sum = code_.variable("sum", fetch_(biases));
      code_.loop("column", layer.columnGroups, [&](const Expression& column) {
        const Expression first = code_.let("first", biases + integer(1) + integer(4) * column);
        code_.assign(sum, sum + fetchedProduct(fetch_, first, from_.at(column, Type::Float4)));
      });
      if (slope) code_.assign(slopes_.back().first.at(row, Type::Float4), slope(sum));
      code_.assign(to_.at(row, Type::Float4), activation(sum));
    });
    std::swap(from_, to_);
  }

  void applySlopes() override {
    code_.loop("row", slopes_.back().second, [&](const Expression& row) {
      const Expression value = from_.at(row, Type::Float4);
      code_.assign(value, value * slopes_.back().first.at(row, Type::Float4));
    });
    slopes_.pop_back();
  }

 private:
  Code& code_;
  std::vector<float>& parameters_;
  Fetch fetch_;
  Expression from_;
  Expression to_;
  std::vector<std::pair<Expression, int>> slopes_;  ///< An array, and its length.
};

int fours(int count) { return divideUp(count, 4); }

/// A skip layer's second part starts at a whole four-vector.
int paddedColumns(const LayerLayout& layer) { return 4 * fours(layer.chainedColumns()) + layer.skipColumns; }

TiledLayer tiled(const Model& model, const ModelLayout& layout, int index, bool transposed) {
  const LayerLayout& layer = layout.layers[index];
  const int columns = paddedColumns(layer);
  std::vector<float> weights(static_cast<std::size_t>(layer.rows) * columns);
  const float* weight = &model.parameters()[layer.weights];
  for (int row = 0; row < layer.rows; ++row) {
    for (int column = 0; column < layer.columns; ++column) {
      const int place = column < layer.chainedColumns() ? column : column + columns - layer.columns;
      weights[transposed ? place * layer.rows + row : row * columns + place] = *weight++;
    }
  }
  if (transposed) return {{columns, layer.rows}, weights, {}};
  return {{layer.rows, columns}, weights, model.biases(index)};
}

}  // namespace

ModelLayers::ModelLayers(Code& code, const Model& model)
    : code_(code), model_(model), layout_(model.config()), values_(std::make_unique<NamedValues>(code)) {}

ModelLayers::ModelLayers(Code& code, const Model& model, std::vector<float>& parameters, const Fetch& fetch)
    : code_(code), model_(model), layout_(model.config()) {
  int widest = 0;
  for (const LayerLayout& layer : layout_.layers) widest = std::max({widest, layer.rows, paddedColumns(layer)});
  values_ = std::make_unique<ArrayValues>(code, fours(widest), parameters, fetch);
}

ModelLayers::~ModelLayers() = default;

Expressions ModelLayers::forward(const Expressions& encoded, bool keepsSlopes) {
  Expressions inputs;
  for (const Expression& value : encoded) inputs.push_back(code_.let("encoded", value));
  values_->setAll(0, inputs);
  for (int index = 0; index < model_.layerCount(); ++index) {
    const LayerLayout& layer = layout_.layers[index];
    if (layer.skipColumns > 0) values_->setAll(fours(layer.chainedColumns()), inputs);
    const int kind = formulas::kindOf(layout_.activation(index));
    const Expression parameter(layer.parameter);
    const Function slope = [&](const Expression& z) {
      return widened(formulas::activationSlope(kind, z, parameter), Type::Float4);
    };
    values_->multiply(
        tiled(model_, layout_, index, false),
        [&](const Expression& z) { return formulas::activate(kind, z, parameter); }, keepsSlopes ? slope : nullptr);
  }
  return values_->getAll(code_, "y", 0, fours(layout_.config.outputs));
}

Expressions ModelLayers::backward(const Expressions& gradient) {
  values_->setAll(0, gradient);
  Expressions skipped;
  for (int index = model_.layerCount() - 1; index >= 0; --index) {
    const LayerLayout& layer = layout_.layers[index];
    values_->applySlopes();
    values_->multiply(tiled(model_, layout_, index, true), std::identity(), nullptr);
    if (layer.skipColumns > 0) {
      skipped = values_->getAll(code_, "skipped", fours(layer.chainedColumns()), fours(layer.skipColumns));
    }
  }
  Expressions encoded;
  for (int i = 0; i < fours(layout_.encoding.width); ++i) {
    encoded.push_back(code_.let("byEncoded", skipped.empty() ? values_->get(i) : values_->get(i) + skipped[i]));
  }
  return encoded;
}

}  // namespace minidxnn::portable
