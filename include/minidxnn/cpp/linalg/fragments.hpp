#pragma once

// Matrices of Wave and ThreadGroup scope. As on a GPU, each thread holds a fragment. For an operation the threads meet;
// the fragments are gathered, the result is computed once, and it is dealt out again.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "minidxnn/cpp/language/lanes.hpp"
#include "minidxnn/cpp/linalg/addressing.hpp"
#include "minidxnn/cpp/linalg/components.hpp"

namespace minidxnn::cpp::detail {

/// A whole matrix, column after column.
class DenseMatrix {
 public:
  explicit DenseMatrix(const MatrixType& type) : type_(type), bytes_(count() * componentBytes()) {}

  const MatrixType& type() const { return type_; }
  std::size_t count() const { return static_cast<std::size_t>(type_.rows) * static_cast<std::size_t>(type_.columns); }
  std::size_t componentBytes() const { return static_cast<std::size_t>(bytesOf(type_.component)); }
  int rowOf(std::size_t index) const { return static_cast<int>(index) % type_.rows; }
  int columnOf(std::size_t index) const { return static_cast<int>(index) / type_.rows; }
  std::size_t indexOf(int row, int column) const { return static_cast<std::size_t>(column) * type_.rows + row; }

  std::uint8_t* at(std::size_t index) { return &bytes_[index * componentBytes()]; }
  Number get(std::size_t index) { return readComponent(type_.component, at(index)); }
  void set(std::size_t index, const Number& value) { writeComponent(type_.component, value, at(index)); }

  std::vector<Number> values() {
    std::vector<Number> all(count());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = get(i);
    return all;
  }

 private:
  MatrixType type_;
  std::vector<std::uint8_t> bytes_;
};

/// One thread's share: thread t of n holds components t, t + n, t + 2n, ... of the DenseMatrix.
struct Fragment {
  MatrixType type;
  std::size_t thread = 0;
  /// 0 until the matrix has a value.
  std::size_t threads = 0;
  std::vector<std::uint8_t> bytes;

  std::uint32_t length() const { return static_cast<std::uint32_t>(bytes.size()) / bytesOf(type.component); }
  std::size_t denseIndex(std::uint32_t index) const { return thread + index * threads; }
};

class MatrixThreads;

/// One thread's arguments to an operation.
struct MatrixCall {
  void (*compute)(const MatrixThreads&) = nullptr;
  /// The type of the result, or of the matrix that is stored.
  MatrixType type;
  Fragment* result = nullptr;
  const Fragment* operands[3] = {};
  MemoryArguments memory;
  MatrixPlace place;
  Number value;
  bool transpose = false;
};

/// The threads that have met for an operation.
class MatrixThreads {
 public:
  explicit MatrixThreads(Attendees attendees) : attendees_(attendees) {}

  std::size_t size() const { return attendees_.size(); }
  const MatrixCall& call(std::size_t thread = 0) const { return *static_cast<const MatrixCall*>(attendees_[thread]); }

  DenseMatrix gather(int operand) const {
    DenseMatrix matrix(call().operands[operand]->type);
    const std::size_t bytes = matrix.componentBytes();
    for (std::size_t i = 0; i < matrix.count(); ++i) {
      std::memcpy(matrix.at(i), &call(i % size()).operands[operand]->bytes[i / size() * bytes], bytes);
    }
    return matrix;
  }

  void deal(DenseMatrix& matrix) const {
    const std::size_t bytes = matrix.componentBytes();
    for (std::size_t thread = 0; thread < size(); ++thread) {
      const std::size_t share = (matrix.count() + size() - 1 - thread) / size();
      *call(thread).result = {matrix.type(), thread, size(), std::vector<std::uint8_t>(share * bytes)};
    }
    for (std::size_t i = 0; i < matrix.count(); ++i) {
      std::memcpy(&call(i % size()).result->bytes[i / size() * bytes], matrix.at(i), bytes);
    }
  }

 private:
  Attendees attendees_;
};

inline void checkUniformCall(Verdict& verdict, const MatrixThreads& threads, std::size_t thread) {
  const MatrixCall& first = threads.call();
  const MatrixCall& call = threads.call(thread);
  bool sameTypes = call.compute == first.compute && call.type == first.type && call.transpose == first.transpose;
  for (int i = 0; i < 3 && sameTypes; ++i) {
    const Fragment* operand = call.operands[i];
    if (operand == nullptr || first.operands[i] == nullptr) {
      sameTypes = operand == first.operands[i];
    } else if (operand->thread != thread || operand->threads != threads.size()) {
      verdict.report(Rule::UndefinedOperand, "thread {} passes a matrix to which it has not given a value", {thread});
    } else {
      sameTypes = operand->type == first.operands[i]->type;
    }
  }
  if (!sameTypes) verdict.report(Rule::UniformFlow, "threads 0 and {} pass matrices of different types", {thread});
  if (call.memory == first.memory) return;
  verdict.report(Rule::UniformArguments,
                 "thread 0 passes offset {}, stride {} and {}, but thread {} passes {}offset {}, stride {} and {}",
                 {first.memory.offset, first.memory.stride, nameOf(first.memory.layout), thread,
                  call.memory.memory == first.memory.memory ? "" : "other memory, ", call.memory.offset,
                  call.memory.stride, nameOf(call.memory.layout)});
}

/// Meets the other threads of the matrix's scope, and has call.compute run once for all of them.
MINIDXNN_CPP_NOINLINE inline void cooperate(const char* operation, CallSite site, MatrixCall call) {
  const auto run = [](const Meeting& meeting, Attendees attendees) {
    const MatrixThreads threads(attendees);
    ThrowingVerdict verdict(meeting.operation, meeting.site);
    for (std::size_t thread = 0; thread < threads.size(); ++thread) checkUniformCall(verdict, threads, thread);
    threads.call().compute(threads);
  };
  meet({call.type.scope == MatrixScope::Wave ? Attendance::WholeWave : Attendance::WholeGroup, operation, site, run,
        &call});
}

inline std::uint8_t* inMemory(const MatrixPlace& place, const DenseMatrix& matrix, std::size_t index) {
  return place.data + place.placement.at(matrix.rowOf(index), matrix.columnOf(index));
}

inline void loadFragments(const MatrixThreads& threads) {
  DenseMatrix matrix(threads.call().type);
  for (std::size_t i = 0; i < matrix.count(); ++i) {
    std::memcpy(matrix.at(i), inMemory(threads.call().place, matrix, i), matrix.componentBytes());
  }
  threads.deal(matrix);
}

inline void storeFragments(const MatrixThreads& threads) {
  DenseMatrix matrix = threads.gather(0);
  for (std::size_t i = 0; i < matrix.count(); ++i) {
    std::memcpy(inMemory(threads.call().place, matrix, i), matrix.at(i), matrix.componentBytes());
  }
}

inline void accumulateFragmentsToMemory(const MatrixThreads& threads) {
  const MatrixPlace& place = threads.call().place;
  DenseMatrix matrix = threads.gather(0);
  for (std::size_t i = 0; i < matrix.count(); ++i) {
    std::uint64_t addend = 0;
    writeComponent(place.type, matrix.get(i), &addend);
    addComponentsAtomically(place.type, &addend, inMemory(place, matrix, i), 1);
  }
}

/// Takes the first thread's value.
inline void splatFragments(const MatrixThreads& threads) {
  DenseMatrix matrix(threads.call().type);
  for (std::size_t i = 0; i < matrix.count(); ++i) matrix.set(i, threads.call().value);
  threads.deal(matrix);
}

inline void castFragments(const MatrixThreads& threads) {
  DenseMatrix source = threads.gather(0);
  DenseMatrix result(threads.call().type);
  for (std::size_t i = 0; i < source.count(); ++i) {
    result.set(threads.call().transpose ? result.indexOf(source.columnOf(i), source.rowOf(i)) : i, source.get(i));
  }
  threads.deal(result);
}

inline void addFragments(const MatrixThreads& threads) {
  DenseMatrix total = threads.gather(0);
  DenseMatrix addend = threads.gather(1);
  for (std::size_t i = 0; i < total.count(); ++i) {
    ProductSum sum(total.type().component, addend.type().component, total.type().component);
    sum.add(total.get(i));
    sum.add(addend.get(i));
    total.set(i, sum.value());
  }
  threads.deal(total);
}

/// The product of the first two operands, plus the third if there is one.
inline void multiplyFragments(const MatrixThreads& threads) {
  DenseMatrix a = threads.gather(0);
  DenseMatrix b = threads.gather(1);
  DenseMatrix result = threads.call().operands[2] != nullptr ? threads.gather(2) : DenseMatrix(threads.call().type);
  const std::vector<Number> left = a.values();
  const std::vector<Number> right = b.values();
  const ProductSum zero(a.type().component, b.type().component, result.type().component);
  for (std::size_t i = 0; i < result.count(); ++i) {
    const int row = result.rowOf(i);
    const int column = result.columnOf(i);
    ProductSum sum = zero;
    sum.add(result.get(i));
    for (int k = 0; k < a.type().columns; ++k) sum.add(left[a.indexOf(row, k)], right[b.indexOf(k, column)]);
    result.set(i, sum.value());
  }
  threads.deal(result);
}

/// Loads, stores or accumulates `fragment`'s matrix at a place whose arguments have been checked.
MINIDXNN_CPP_NOINLINE inline void transferFragment(Transfer transfer, const MatrixType& type, const Fragment* source,
                                                   Fragment* result, const MemoryArguments& memory,
                                                   const MatrixPlace& place, CallSite site) {
  const auto write = transfer == Transfer::Store ? storeFragments : accumulateFragmentsToMemory;
  cooperate(nameOf(transfer), site,
            {transfer == Transfer::Load ? loadFragments : write, type, result, {source}, memory, place, {}, false});
}

/// Computes `result` from other matrices, or from `value`. It may be one of the operands.
MINIDXNN_CPP_NOINLINE inline void computeFragment(const char* operation, CallSite site,
                                                  void (*compute)(const MatrixThreads&), const MatrixType& type,
                                                  Fragment& result, std::initializer_list<const Fragment*> operands,
                                                  const Number& value = {}, bool transpose = false) {
  MatrixCall call{compute, type, &result, {}, {}, {}, value, transpose};
  const Fragment** next = call.operands;
  for (const Fragment* operand : operands) *next++ = operand;
  cooperate(operation, site, call);
}

}  // namespace minidxnn::cpp::detail
