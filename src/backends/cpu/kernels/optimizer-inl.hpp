// The optimizer's pass over a run of parameters. Included by kernels.cpp.

/// For a whole number of vectors.
template <int kKind>
HWY_NOINLINE void updateVectors(const Update update) {
  const auto& r = update.rates;
  const OptimizerRates<Floats> rates{Floats(r.learningRate), Floats(r.beta1),       Floats(r.beta2),
                                     Floats(r.epsilon),      Floats(r.weightDecay), Floats(r.correction1),
                                     Floats(r.correction2)};
  const Floats topCode(std::max(update.topCode, 1));
  const Floats reach(update.reach);
  for (std::size_t i = 0; i < update.count; i += kLanes) {
    const Floats gradient = Floats::load(update.gradients + i);
    const Floats value = Floats::load(update.values + i);
    const auto moves = abs(gradient) > Floats(update.sparse ? 0 : -1);
    Floats proposed = value;
    // With large tables the pass is bound by memory, so moments that will not change are not even read.
    if (!hn::AllFalse(Floats::Tag(), moves.raw)) {
      const ParameterState<Floats> before{value, kKind != kSgd ? Floats::load(update.moment1 + i) : Floats(0),
                                          kKind == kAdam ? Floats::load(update.moment2 + i) : Floats(0)};
      const ParameterState<Floats> after = optimize(kKind, rates, before, gradient);
      if (kKind != kSgd) select(moves, after.moment1, before.moment1).store(update.moment1 + i);
      if (kKind == kAdam) select(moves, after.moment2, before.moment2).store(update.moment2 + i);
      proposed = select(moves, after.value, value);
    }
    (update.topCode > 0 ? latentAfterStep(value, proposed, topCode, reach) : proposed).store(update.values + i);
  }
}

inline void updateParameters(const Update& update) {
  withConstant<kSgd, kLion>(formulas::kindOf(update.kind), [&](auto kind) HWY_ATTR {
    const std::size_t rest = update.count % kLanes;
    const std::size_t whole = update.count - rest;
    Update part = update;
    part.count = whole;
    updateVectors<kind>(part);
    if (rest == 0) return;

    // Another thread may own the parameters that follow.
    float gradients[kLanes]{};
    float state[3][kLanes]{};
    float* const homes[3]{update.values + whole, update.moment1 + whole, update.moment2 + whole};
    std::copy_n(update.gradients + whole, rest, gradients);
    for (int i = 0; i < 3; ++i) std::copy_n(homes[i], rest, state[i]);
    part.count = kLanes;
    part.gradients = gradients;
    part.values = state[0];
    part.moment1 = state[1];
    part.moment2 = state[2];
    updateVectors<kind>(part);
    for (int i = 0; i < 3; ++i) std::copy_n(state[i], rest, homes[i]);
  });
}
