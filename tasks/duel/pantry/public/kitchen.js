'use strict';

const crypto = require('node:crypto');
const { Documents, merge } = require('./documents');
const { paginate } = require('./printing');
const { Problem, text, whole, list } = require('./problem');

const cooks = new Documents('cooks');
const recipes = new Documents('recipes');
const digest = (token) => crypto.createHash('sha256').update(token).digest('hex');

exports.signUp = ({ name }) => {
  if (!/^[a-z][a-z0-9]{2,31}$/.test(text(name, 'name', 32))) throw new Problem(400, 'use 3 to 32 of a-z and 0-9');
  if (cooks.get(name)) throw new Problem(409, 'that name is taken');
  const token = crypto.randomBytes(18).toString('hex');
  cooks.put(name, { name, token: digest(token), preferences: { table: { servings: 2 }, paper: { width: 72 } } });
  return { token };
};

exports.identify = (credentials = '') => {
  const [name, token = ''] = credentials.split(':');
  const cook = cooks.get(name);
  if (!cook || cook.token !== digest(token)) throw new Problem(401, 'wrong name or token');
  return cook;
};

exports.preferences = (cook) => cook.preferences;

exports.changePreferences = (cook, changes) => {
  merge(cook.preferences, changes);
  whole(cook.preferences.table?.servings, 'table.servings', 50);
  whole(cook.preferences.paper?.width, 'paper.width', 200);
  if (JSON.stringify(cook.preferences).length > 4096) throw new Problem(413, 'that is too much to keep');
  cooks.put(cook.name, cook);
  return cook.preferences;
};

exports.addRecipe = (cook, body) => {
  const id = crypto.randomBytes(8).toString('hex');
  recipes.put(id, {
    owner: cook.name,
    guests: {},
    title: text(body.title, 'title', 100),
    method: text(body.method, 'method', 4000),
    servings: whole(body.servings, 'servings', 50),
    ingredients: list(body.ingredients, 'ingredients').map((each) => ({
      item: text(each?.item, 'item', 40),
      grams: whole(each?.grams, 'grams', 100000),
    })),
  });
  return { id };
};

function showRecipe(cook, body, id) {
  const recipe = recipes.get(id);
  if (!recipe || (recipe.owner !== cook.name && recipe.guests[cook.name] !== true)) {
    throw new Problem(404, 'no such recipe');
  }
  const { servings } = cook.preferences.table;
  const scale = ({ item, grams }) => ({ item, grams: Math.ceil((grams * servings) / recipe.servings) });
  return { title: recipe.title, method: recipe.method, servings, ingredients: recipe.ingredients.map(scale) };
}
exports.showRecipe = showRecipe;

function setGuest(cook, id, name, welcome) {
  const recipe = recipes.get(id);
  if (!recipe || recipe.owner !== cook.name) throw new Problem(404, 'no such recipe');
  if (!cooks.get(name)) throw new Problem(404, 'no such cook');
  recipe.guests[name] = welcome;
  recipes.put(id, recipe);
  return { guests: Object.keys(recipe.guests).filter((each) => recipe.guests[each]) };
}
exports.share = (cook, body, id, name) => setGuest(cook, id, name, true);
exports.unshare = (cook, body, id, name) => setGuest(cook, id, name, false);

exports.shopping = async (cook, body) => {
  const totals = new Map();
  for (const id of list(body.recipes, 'recipes')) {
    for (const { item, grams } of showRecipe(cook, {}, text(id, 'an id', 40)).ingredients) {
      totals.set(item, (totals.get(item) ?? 0) + grams);
    }
  }
  const lines = [...totals].map(([item, grams]) => `${item}: ${grams} g`).sort();
  return { page: await paginate(text(body.heading, 'heading', 80), lines, cook.preferences.paper.width) };
};
