#include "plan/structure/layout.h"

#include <stdlib.h>

axis_order order_of_view(const view *window) {
  int rank = window->shape.count, axes[SN_MAX_RANK];
  int64_t keys[SN_MAX_RANK], key = INT64_MAX;
  for (int axis = 0; axis < rank; axis++) {
    if (window->shape.at[axis] != 1 && window->strides[axis] != 0) key = llabs(window->strides[axis]);
    keys[axis] = key;
    int place = axis;
    for (; place > 0 && keys[axes[place - 1]] < key; place--) axes[place] = axes[place - 1];
    axes[place] = axis;
  }
  axis_order order = ROW_MAJOR;
  for (int place = 0; place < rank; place++) order |= order_entry(place, axes[place]);
  return order;
}

int order_place(axis_order order, int axis) {
  int place = 0;
  while (order_axis(order, place) != axis) place++;
  return place;
}

sn_dims shape_in_order(const sn_dims *shape, axis_order order) {
  sn_dims result = {.count = shape->count};
  for (int place = 0; place < shape->count; place++) result.at[place] = shape->at[order_axis(order, place)];
  return result;
}

view view_in_order(const view *window, axis_order order) {
  view result = {.shape = shape_in_order(&window->shape, order), .offset = window->offset};
  for (int place = 0; place < window->shape.count; place++)
    result.strides[place] = window->strides[order_axis(order, place)];
  return result;
}

view view_out_of_order(const view *window, axis_order order) {
  axis_order inverse = ROW_MAJOR;
  for (int place = 0; place < window->shape.count; place++) inverse |= order_entry(order_axis(order, place), place);
  return view_in_order(window, inverse);
}

view view_broadcast(const view *window, const sn_dims *shape) {
  view result = {.shape = *shape, .offset = window->offset};
  int added = shape->count - window->shape.count;
  for (int axis = 0; axis < window->shape.count; axis++)
    result.strides[added + axis] = window->shape.at[axis] == 1 ? 0 : window->strides[axis];
  return result;
}
