#include "core/training/recipe.hpp"

namespace infocurves {

std::vector<std::string_view> Recipe::changed_fields() const {
  // These stop compiling when a field is added, so that it cannot be left out below.
  const auto& [own_update, own_schedule, own_stopping, own_members] = *this;
  const auto& [batch_size, weight_decay, shuffle, momentum] = own_update;
  const auto& [learning_rate, short_range_test, shape] = own_schedule;
  const auto& [patience, max_epochs, validation_fraction, quick] = own_stopping;
  const auto& [least_width, most_width, hidden_layers, activation, classes, ensemble] = own_members;

  const Recipe usual;
  std::vector<std::string_view> names;
  const auto note = [&](std::string_view name, auto value, auto usual_value) {
    if (value != usual_value) names.push_back(name);
  };
  note("batch_size", batch_size, usual.update.batch_size);
  note("weight_decay", weight_decay, usual.update.weight_decay);
  note("shuffle", shuffle, usual.update.shuffle);
  note("SGD", momentum, usual.update.momentum);
  note("learning_rate", learning_rate, usual.schedule.learning_rate);
  note("short_range_test", short_range_test, usual.schedule.short_range_test);
  note("schedule", shape, usual.schedule.shape);
  note("patience", patience, usual.stopping.patience);
  note("max_epochs", max_epochs, usual.stopping.max_epochs);
  note("validation_fraction", validation_fraction, usual.stopping.validation_fraction);
  note("least_width", least_width, usual.members.least_width);
  note("most_width", most_width, usual.members.most_width);
  note("hidden_layers", hidden_layers, usual.members.hidden_layers);
  note("activation", activation, usual.members.activation);
  note("classes", classes, usual.members.classes);
  note("ensemble", ensemble, usual.members.ensemble);
  note("quick", quick, usual.stopping.quick);
  return names;
}

}  // namespace infocurves
